"""What every table, figure and page says of where its figures come from."""

from collections.abc import Mapping, Sequence
from typing import Any

PARTIAL_COPY = "partial copy"


def describe_source(rows: Sequence[Mapping[Any, Any]]) -> str:
    sentences = [f"Profile {rows[0]['profile']}, {rows[0]['data']} data."]
    if rows[0]["data"] == "sample":
        sentences.append("DEMO: generated questions, not a reproduction.")
    if any(row.get("train_data") == PARTIAL_COPY for row in rows):
        sentences.append(f"Trained on a {PARTIAL_COPY} of the official data.")
    return " ".join(sentences)
