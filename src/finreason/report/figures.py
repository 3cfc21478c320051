"""Figures 2 and 3 of Kim et al., accuracies, the errors of the generating systems, and training curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from finreason.evaluation.parts import CURVE_MEASURES, provenance, system_name

BLUE, ORANGE = "#2a6fb0", "#e69f00"
DPI = 110
# A legend outside its panel covers nothing.
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "fontsize": 8, "frameon": False}
# Reds where the reply is unusable, and blues where it is a sound program with the wrong result.
ERROR_COLOURS = {
    "nested_call": "#7f0000",
    "wrong_format": "#d7301f",
    "unresolved_reference": "#fc8d59",
    "failed_execution": "#fdd49e",
    "follows_earlier_error": "#bdbdbd",
    "missing_evidence": "#6a51a3",
    "wrong_operand": "#2a6fb0",
    "wrong_operation": "#9ecae1",
    "wrong_value": "#4d4d4d",
}


def titled(title: str, rows: pd.DataFrame, width: float, height: float) -> Figure:
    """An empty figure that says where its `rows` come from."""
    figure = Figure(figsize=(width, height), dpi=DPI, layout="constrained")
    figure.suptitle(f"{title}\n{provenance(rows) if len(rows) else 'This run has none.'}", fontsize=11)
    return figure


def draw_accuracies(rows: pd.DataFrame) -> Figure:
    figure = titled("Accuracy in percent, as means over seeds", rows, 9, 1.8 + 0.3 * len(rows))
    axes, places = figure.subplots(), np.arange(len(rows))
    margins = 100 * np.clip([rows["accuracy"] - rows["ci_low"], rows["ci_high"] - rows["accuracy"]], 0, None)
    axes.errorbar(
        100 * rows["accuracy"], places, xerr=margins, fmt="o", color=BLUE, label="ours, with its 95% interval"
    )
    if rows["paper_accuracy"].notna().any():
        axes.plot(
            100 * rows["paper_accuracy"], places - 0.25, "D", color=ORANGE, label="the paper's, for its own model"
        )
    names = [f"{row['model']} {system_name(row)}, {row['setting']}" for row in rows.to_dict("records")]
    axes.set_yticks(places, names, fontsize=9)
    axes.set(xlim=(-1, 101), ylim=(len(rows) - 0.4, -0.8))
    axes.grid(axis="y", color="0.92")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def draw_ranking(rows: pd.DataFrame, baselines: pd.DataFrame) -> Figure:
    """One panel for each model and kind of pool."""
    panels = rows.groupby(["model", "setting"], sort=False)
    title = "Top-1 accuracy and reward ratio on FinQA test, as means over seeds"
    figure = titled(title, rows, 10, 0.6 + 3.5 * len(panels))
    for axes, ((model, kind), panel) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        places = np.arange(len(panel))
        margins = [panel["accuracy"] - panel["ci_low"], panel["ci_high"] - panel["accuracy"]]
        errors = np.clip(margins, 0, None)
        accuracy = axes.bar(
            places - 0.2, panel["accuracy"], 0.4, yerr=errors, color=BLUE, label="accuracy, 95% interval"
        )
        ratio = axes.bar(places + 0.2, panel["reward_ratio"], 0.4, color=ORANGE, label="reward ratio")
        for bars in (accuracy, ratio):
            axes.bar_label(bars, fmt="%.3f", fontsize=7, padding=2)
        blind = baselines[(baselines["setting"] == kind) & (baselines["method"] != "in_evidence")]["accuracy"].max()
        axes.axhline(blind, color="0.25", linestyle="--", linewidth=1, label="best blind accuracy", zorder=0)
        axes.set_xticks(places, [system_name(row) for row in panel.to_dict("records")], fontsize=9, rotation=20)
        axes.set(ylim=(0, 1.08), title=f"{model}, {kind} pools, n = {panel['n'].iloc[0]}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw_bandit(curve: pd.DataFrame, arms: pd.DataFrame, window: int) -> Figure:
    figure = titled("The bandit on FinQA train, with each arm's true mean", arms, 9, 4.8)
    axes = figure.subplots()
    episodes = curve["episode"]
    axes.fill_between(episodes, curve["low"], curve["high"], color=BLUE, alpha=0.2, linewidth=0, label="95% of seeds")
    axes.plot(episodes, curve["first_seed"], color=ORANGE, linewidth=0.8, label="first seed")
    axes.plot(episodes, curve["mean"], color=BLUE, label=f"mean of {arms['seeds'].iloc[0]} seeds")
    for arm, mean in zip(arms["arm"], arms["true_mean"], strict=True):
        axes.axhline(mean, color="0.25", linestyle="--", linewidth=1)
        axes.text(1.01, mean, f"{arm}: {mean:.3f}", transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    axes.set(xlabel="episode", ylabel=f"mean reward over {window} episodes", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw_errors(errors: pd.DataFrame) -> Figure:
    title = "Errors by kind, on ConvFinQA dev (dialogue) and FinQA test (generative)"
    figure = titled(title, errors, 11, 2 + 0.28 * len(errors))
    kinds, longer = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    places, left = np.arange(len(errors)), np.zeros(len(errors))
    for kind, colour in ERROR_COLOURS.items():
        kinds.barh(places, errors[kind], left=left, color=colour, label=kind.replace("_", " "))
        left += errors[kind].to_numpy()
    sets = errors["setting"].where(errors["study"] == "dialogue", "FinQA")
    rows = zip(errors.to_dict("records"), sets, strict=True)
    names = [f"{row['model']} {system_name(row)}, {where} (n = {row['n']})" for row, where in rows]
    kinds.set_yticks(places, names, fontsize=8)
    kinds.set(xlim=(0, 1), ylim=(len(errors) - 0.4, -0.6), xlabel="share of all turns")
    longer.bar_label(longer.barh(places, errors["right_but_longer"], color=ORANGE), fmt="%.3f", fontsize=8, padding=2)
    longer.set(xlim=(0, max(0.05, 1.5 * errors["right_but_longer"].max())), xlabel="right but longer")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def draw_curves(curves: Mapping[tuple[str, str], pd.DataFrame], rows: pd.DataFrame) -> Figure:
    """By the title of its row of panels, and its system. Each measure that was logged has a panel."""
    groups: dict[str, dict[str, pd.DataFrame]] = {}
    for (title, system), curve in curves.items():
        groups.setdefault(title, {})[system] = curve
    figure = titled("Training curves", rows, 11, 0.7 + 2.5 * len(groups))
    for strip, (title, systems) in zip(
        figure.subfigures(len(groups), squeeze=False)[:, 0], groups.items(), strict=True
    ):
        seeds = int(np.max(next(iter(systems.values())).get("seeds", 1)))
        strip.suptitle(f"{title}: {f'the mean of {seeds} seeds' if seeds > 1 else 'one seed'}", fontsize=10)
        measures = [measure for measure in CURVE_MEASURES if any(measure in curve for curve in systems.values())]
        for axes, measure in zip(strip.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
            for system, curve in systems.items():
                axes.plot(curve["step"], curve.reindex(columns=[measure]), linewidth=1, label=system)
            axes.set(xlabel="step", ylabel="KL to the start" if measure == "kl" else measure.replace("_", " "))
        axes.legend(**BESIDE)
    return figure
