"""A table as a few columns of text, at the end of a run. It loads no library, as Snakemake's own process prints it."""

import csv
from pathlib import Path

from finreason.provenance import describe_source

HEADINGS = ["paper", "model", "method", "setting", "accuracy", "95% interval", "n", "the paper's"]
TEXT_COLUMNS = 4


def show_table(path: Path) -> None:
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    if not rows:
        return
    lines = [HEADINGS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{path}, in percent. {describe_source(rows)}")
    for line in lines:
        cells = (f"{cell:{'<' if at < TEXT_COLUMNS else '>'}{widths[at]}}" for at, cell in enumerate(line))
        print("  ".join(cells).rstrip(), flush=True)


def _cells(row: dict[str, str]) -> list[str]:
    accuracy, low, high, quoted = (
        f"{100 * float(row[name]):.1f}" if row.get(name) else ""
        for name in ("accuracy", "ci_low", "ci_high", "paper_accuracy")
    )
    method = f"{row['method']} {row['run']}".strip()
    return [row["paper"], row["model"], method, row["setting"], accuracy, f"{low} to {high}", row["n"], quoted]
