import shutil
from pathlib import Path

from finreason.answering.card import CARD, card
from finreason.answering.confidence import CALIBRATION, calibrate
from finreason.answering.model.manifest import read_design
from finreason.answering.signals import Probe
from finreason.data.records import Conversation
from finreason.files import read_lines, write_json


def run(
    *,
    weights: Path,
    train: list[Path],
    validation: list[Path],
    reporting: list[Path],
    package: Path,
    splits: dict[str, str],
    profile: str,
    data: str,
) -> None:
    calibration = calibrate([probe for path in validation for probe in read_lines(path, Probe)])
    counts = (sum(len(c.questions) for c in read_lines(path, Conversation)) for path in train)
    names = (f"{dataset} {split}" for dataset, split in splits.items())
    scored = {name: read_lines(path, Probe) for name, path in zip(names, reporting, strict=True)}
    shutil.copytree(weights, package)
    write_json(package / CALIBRATION, calibration)
    text = card(read_design(weights), calibration, dict(zip(splits, counts, strict=True)), scored, profile, data)
    (package / CARD).write_text(text, encoding="utf-8")
