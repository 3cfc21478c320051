"""A job, the stamp that says what made its outputs, and the cache that keeps every job that has finished.

Stamps lie beside the outputs and hold no dates, so they survive what DVC and git do to files.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from finreason.files import write_json
from finreason.pipeline.fingerprint import MANIFEST, hash_path, hash_text, own_files, reach

Files = dict[str, Path | list[Path]]
Hasher = Callable[[Path], str | None]

CACHE, CHECKPOINTS, ENTRY_STAMP = "job-cache", "checkpoints", "job.stamp"


class Recipe(BaseModel):
    """All that decides a job's outputs. It names no folder, so a job is the same in every profile and checkout."""

    parameters: dict[str, Any]
    inputs: dict[str, str | None]
    outputs: list[str]
    code: dict[str, str]
    libraries: dict[str, str]

    @property
    def key(self) -> str:
        return hash_text(self.model_dump_json())[:32]

    def change_from(self, earlier: Recipe) -> str:
        for (part, now), (_, then) in zip(self, earlier, strict=True):
            if now != then and isinstance(now, dict):
                names = [name.removeprefix("finreason.") for name in then | now if now.get(name) != then.get(name)]
                return f"{part} changed: {', '.join(names[:3])}{', …' if names[3:] else ''}"
        return "an output changed"


class Run(BaseModel):
    """For the record. None of it makes a job stale."""

    commit: str
    hardware: str
    cores: int
    seconds: float
    peak_memory_mb: int
    resumed: bool
    dtype: str | None = None  # of a job that takes a precision


class Stamp(BaseModel):
    recipe: Recipe
    outputs: dict[str, str | None]
    run: Run


class Job(BaseModel):
    """One call of a step's `run`."""

    step: str
    inputs: Files = {}
    outputs: Files
    parameters: dict[str, Any] = {}
    unstamped: dict[str, Any] = {}  # arguments that cannot change the outputs
    processes: int = 1
    watched: Files = {}  # read by the step through a parameter
    looked_up: list[str] = []  # definitions that the step finds by a parameter
    stamp: Path
    root: Path  # the user's checkout, which an experiment's copy shares the cache with

    @property
    def module(self) -> str:
        return f"finreason.steps.{self.step}"

    @property
    def label(self) -> str:
        return next(iter(named(self.outputs).values())).as_posix()

    def recipe(self, hasher: Hasher = hash_path) -> Recipe:
        code, libraries, _ = reach(f"{self.module}.run", *self.looked_up)
        return Recipe(
            # Processes draw their own dropout and samples.
            parameters=self.parameters | ({"processes": self.processes} if self.processes > 1 else {}),
            inputs={name: hasher(path) for name, path in named(self.inputs | self.watched).items()},
            outputs=list(named(self.outputs)),
            code=code,
            libraries=libraries,
        )

    def holds(self, recipe: Recipe, hasher: Hasher) -> bool:
        stamp = read_stamp(self.stamp)
        found = {name: hasher(path) for name, path in named(self.outputs).items()}
        return stamp is not None and stamp.recipe == recipe and stamp.outputs == found

    def entry(self, recipe: Recipe) -> Path:
        return self.root / CACHE / recipe.key

    def find(self, recipe: Recipe) -> tuple[Path, Stamp] | None:
        """An undamaged copy of what this recipe gives."""
        for entry in (self.entry(recipe), self.stamp.parent):
            stamp = read_stamp(entry / ENTRY_STAMP)
            if stamp and stamp.recipe == recipe and all(hash_path(entry / n) == h for n, h in stamp.outputs.items()):
                return entry, stamp
        return None

    def restore(self, entry: Path, stamp: Stamp) -> None:
        self.stamp.unlink(missing_ok=True)
        for name, path in named(self.outputs).items():
            _place(entry / name, path)
            # A file in `results/` has its stamp among the artifacts, with a copy for `dvc pull` to bring.
            if self.stamp.name == ENTRY_STAMP and entry != self.stamp.parent:
                _place(entry / name, self.stamp.parent / name)
        write_json(self.stamp, stamp)

    def keep(self, recipe: Recipe) -> None:
        """Caches outputs that hold and came from elsewhere, as by `dvc pull`, before anything replaces them."""
        if not (self.entry(recipe) / ENTRY_STAMP).exists():
            for name, path in named(self.outputs).items():
                _place(path, self.entry(recipe) / name)
            shutil.copyfile(self.stamp, self.entry(recipe) / ENTRY_STAMP)


def named(files: Files) -> dict[str, Path]:
    """By the step's name for each and the file's own name, which a step may read the split from."""
    return dict(_named(files))


def _named(files: Files) -> Iterator[tuple[str, Path]]:
    for name, paths in files.items():
        listed = [paths] if isinstance(paths, Path) else paths
        is_distinct = len({path.name for path in listed}) == len(listed)
        for index, path in enumerate(listed):
            yield f"{name if is_distinct else f'{name}/{index}'}/{path.name}", path


def read_stamp(path: Path) -> Stamp | None:
    try:
        return Stamp.model_validate_json(path.read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def remove_own(path: Path) -> None:
    """A file, or the files that a job put into a folder."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
    elif (path / MANIFEST).is_file():
        files = [path / name for name in own_files(path) if (path / name).resolve().is_relative_to(path.resolve())]
        for file in (*files, path / MANIFEST):
            file.unlink(missing_ok=True)
        for folder in sorted({path, *(file.parent for file in files)}, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _place(source: Path, target: Path) -> None:
    """As new files, so that they get the user's own permissions and share nothing with DVC's cache."""
    remove_own(target)
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        (target / MANIFEST).write_text("".join(f"{name}\n" for name in own_files(source)), encoding="utf-8")
        for name in own_files(source):
            _place(source / name, target / name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def clean_cache(root: Path) -> int:
    """Drops the jobs and checkpoints that no stamp under `artifacts/` names, and counts the jobs."""
    stamps = filter(None, map(read_stamp, (root / "artifacts").rglob("*.stamp")))
    used = {stamp.recipe.key for stamp in stamps}
    unused = [entry for entry in (root / CACHE).glob("*/") if entry.name not in used]
    for folder in (*unused, *(root / CHECKPOINTS).glob("*/")):
        shutil.rmtree(folder)
    return len(unused)
