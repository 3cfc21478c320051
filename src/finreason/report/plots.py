"""Effects beside the papers', doses against responses, and gains against starts."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from finreason.evaluation.parts import LAST_COLUMNS
from finreason.evaluation.sweeps import COLUMNS
from finreason.report.figures import BESIDE, ORANGE, titled

VERDICT_COLOURS = {
    "supported": "#1a7a3c",
    "contradicted": "#b3261e",
    "not_replicated": "#6a51a3",
    "inconclusive": "#2a6fb0",
    "untested": "#777777",
}
# Effects run from a fraction of a point to fifty.
LINEAR_POINTS = 5


def draw_effects(claims: pd.DataFrame) -> Figure:
    """A forest plot of the claims on accuracy, each in its primary setting."""
    rows = [row for row in claims.to_dict("records") if row["primary"] and row["statistic"].startswith("accuracy")]
    figure = titled("Our effects on accuracy beside the papers'", claims, 9, 1.9 + 0.42 * len(rows))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        colour, points = VERDICT_COLOURS[row["verdict"]], 100 * np.array([row["ci_low"], row["effect"], row["ci_high"]])
        axes.plot(points, [place] * 3, "o-", color=colour, markevery=[1], linewidth=2)
        axes.plot(100 * row["paper_effect"], place - 0.25, "D", color=ORANGE, markersize=5)
        words = row["verdict"].replace("_", " ")
        axes.text(1.02, place, words, color=colour, transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    axes.axvline(0, color="0.25", linewidth=1, zorder=0)
    axes.set_xscale("symlog", linthresh=LINEAR_POINTS, linscale=1)
    ticks = [-50, -20, -10, -5, -2, 0, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, map(str, ticks), fontsize=8)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(rows)), [fill(f"{row['paper']}: {row['claim']}", 40) for row in rows], fontsize=9)
    axes.set(xlim=(-100, 100), ylim=(len(rows) - 0.4, -0.8), xlabel=f"points; logarithmic beyond {LINEAR_POINTS}")
    axes.grid(axis="y", color="0.92")
    marks = [_mark("ours, with its 95% interval", "o", linestyle="-"), _mark("the paper's", "D", color=ORANGE)]
    figure.legend(handles=marks, loc="outside lower center", ncols=2, frameon=False)
    return figure


def draw_sweeps(trials: pd.DataFrame) -> Figure:
    """A row of two panels for each model, setting and tuned value. Starts of other sizes are left to `draw_gains`."""
    panels = list(_sweep_panels(trials[trials["sft_questions"].isna()]))
    figure = titled("Dose and response on validation, for the first seed", trials, 10, 1.3 + 2.5 * len(panels))
    for place, (title, key, panel) in enumerate(panels):
        for side, measure in enumerate(("validation_accuracy", "changed_share")):
            axes = figure.add_subplot(len(panels), 2, 2 * place + side + 1, xscale="log", ylabel=_words(measure))
            for name, own in panel.groupby("name", sort=False):
                _draw_trials(axes, str(name), own, key, measure)
            values = np.unique(panel[key])
            axes.set_xticks(values, [f"{value:g}" for value in values], fontsize=8)
            axes.xaxis.set_minor_locator(NullLocator())
            axes.set_xlabel(_words(key))
            axes.set_title("" if side else title, loc="left", fontsize=10)
            if not side:
                axes.axhline(panel["start_accuracy"].iloc[0], color="0.25", linestyle="--", linewidth=1)
        axes.legend(**BESIDE)
    marks = [_mark("moved its model", "o"), _mark("did not", "o", markerfacecolor="white")]
    marks += [_mark("chosen", "s", markerfacecolor="none", markersize=11), _mark("the start", "", linestyle="--")]
    figure.legend(handles=marks, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _sweep_panels(trials: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    named = trials.assign(name=trials["method"] + (" " + trials["run"]).fillna(""))
    for (study, model, setting), own in named.groupby(["study", "model", "setting"], sort=False):
        others = trials.columns.difference([*COLUMNS, *LAST_COLUMNS])
        by_rate = own[own[others].isna().all(axis=1)]
        for key, panel in [("learning_rate", by_rate), *((key, own[own[key].notna()]) for key in others)]:
            if len(panel):
                yield f"{study}: {model}, {setting}", key, panel


def _draw_trials(axes: Axes, name: str, trials: pd.DataFrame, key: str, measure: str) -> None:
    (line,) = axes.plot(trials[key], trials[measure], "o-", linewidth=1, markersize=5, label=name)
    still, chosen, colour = trials[~trials["moved"]], trials[trials["chosen"]], line.get_color()
    axes.plot(still[key], still[measure], "o", color=colour, markersize=5, markerfacecolor="white")
    axes.plot(chosen[key], chosen[measure], "s", color=colour, markersize=11, markerfacecolor="none")


def draw_gains(gains: pd.DataFrame) -> Figure:
    panels = gains.groupby(["model", "setting"], sort=False)
    figure = titled("Gain against starting accuracy on FinQA test, with 95% intervals", gains, 9, 1 + 3 * len(panels))
    for axes, ((model, kind), panel) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        for method, own in panel.groupby("method", sort=False):
            margins: Sequence[Any] = [own["gain"] - own["gain_ci_low"], own["gain_ci_high"] - own["gain"]]
            axes.errorbar(own["start_accuracy"], own["gain"], margins, fmt="o-", linewidth=1, capsize=2, label=method)
        axes.axhline(0, color="0.25", linewidth=1, zorder=0)
        axes.set(title=f"{model}, {kind} pools", xlabel="accuracy at the start", ylabel="gain in accuracy")
        axes.legend(**BESIDE)
    return figure


def _mark(label: str, marker: str, **style: Any) -> Line2D:
    style = {"color": "0.25", "linestyle": ""} | style
    return Line2D([], [], marker=marker, label=label, **style)


def _words(column: str) -> str:
    return column.replace("_", " ")
