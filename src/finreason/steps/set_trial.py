from pathlib import Path

from finreason.files import read_json, write_json


def run(*, values: Path | None = None, trial: Path, own: dict[str, float]) -> None:
    """`values` are those chosen for the run that this is a variant of."""
    write_json(trial, (read_json(values) if values else {}) | own)
