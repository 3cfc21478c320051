"""What was tested, found and not found, in sentences that are filled in from the verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import pandas as pd

from finreason.evaluation.stats import Verdict

HEADINGS = {
    "supported": "Found",
    "contradicted": "The opposite was found",
    "not_replicated": "Not found, with the claimed effect ruled out",
    "inconclusive": "Left open",
    "untested": "Not tested",
}


class Finding(NamedTuple):
    verdict: str
    heading: str
    text: str


def tally(claims: pd.DataFrame) -> str:
    verdicts = claims.loc[claims["primary"].astype(bool), "verdict"].tolist()
    counts = [f"{verdicts.count(verdict)} {verdict.replace('_', ' ')}" for verdict in get_args(Verdict)]
    return f"Of {len(verdicts)} claims: {_listed(counts)}."


def findings(claims: pd.DataFrame) -> list[Finding]:
    """One paragraph for each verdict that a claim has."""
    found = []
    for verdict, heading in HEADINGS.items():
        if rows := [row for row in claims.to_dict("records") if row["primary"] and row["verdict"] == verdict]:
            sentences = _untested(rows) if verdict == "untested" else map(_sentence, rows)
            found.append(Finding(verdict, heading, " ".join(sentences)))
    return found


def _sentence(row: Mapping[Any, Any]) -> str:
    """Only accuracies have a figure here, as they share a unit."""
    details = []
    if row["statistic"].startswith("accuracy") and not pd.isna(row["ci_low"]):
        effect, low, high, quoted = (100 * row[name] for name in ("effect", "ci_low", "ci_high", "paper_effect"))
        details.append(f"{effect:+.1f} points, from {low:+.1f} to {high:+.1f}")
        details += [] if pd.isna(quoted) else [f"the paper has {quoted:+.1f}"]
        if row["verdict"] == "inconclusive":
            details.append(f"this run could find {100 * row['detectable']:.1f}")
    details += [note for note in _notes(row) if "control" in note]
    return f"“{row['claim']}”{f' ({"; ".join(details)})' if details else ''}."


def _untested(rows: Sequence[Mapping[Any, Any]]) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for row in rows:
        by_cause.setdefault(_notes(row)[0], []).append(f"“{row['claim']}”")
    return [
        f"{_listed(own) if len(own) < 3 else f'{len(own)} claims, such as {own[0]}'}, as {cause}."
        for cause, own in by_cause.items()
    ]


def _notes(row: Mapping[Any, Any]) -> list[str]:
    return [] if pd.isna(row["note"]) else [note for note in row["note"].split("; ") if not note.startswith("DEMO")]


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
