"""A stored model's `design.json`, which needs no model library to read."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from finreason.answering.settings import Design
from finreason.errors import InputError, validated
from finreason.files import read_json, write_json

DESIGN = "design.json"
FORMAT_VERSION: Literal[1] = 1


class _Manifest(BaseModel):
    format_version: Literal[1]
    design: Design


def write_design(folder: Path, design: Design) -> None:
    write_json(folder / DESIGN, _Manifest(format_version=FORMAT_VERSION, design=design))


def read_design(folder: Path) -> Design:
    content = read_json(folder / DESIGN)
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{folder}: has format version {version}, which needs a newer finreason")
    return validated(_Manifest, content, folder / DESIGN).design
