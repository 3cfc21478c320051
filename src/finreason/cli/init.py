"""`finreason init`."""

import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from finreason.cli.errors import reported
from finreason.errors import InputError, list_some

PACKAGE = Path(__file__).parents[1]
# MANIFEST.in lists the pipeline's files. A built package carries them in `template/`, and a checkout at its root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
LEFT_OUT = {"__pycache__", "template", "shipped", "benchmarks", "cli", "api.py"}


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one with your data.")]) -> None:
    """Lay out a pipeline of your own: workflow, rules, parameters, the steps' source, git and DVC."""
    with reported():
        names = (TEMPLATE / "MANIFEST.in").read_text().split()[1::2]
        sources = {file.relative_to(TEMPLATE): file for name in names for file in _files(TEMPLATE / name)}
        sources |= {Path("src", file.relative_to(PACKAGE.parent)): file for file in _files(PACKAGE)}
        if taken := [str(name) for name in sources if (folder / name).exists()]:
            raise InputError(f"{folder}: already holds {list_some(taken)}; nothing was changed")
        if not shutil.which("git"):
            raise InputError("DVC needs git, which is not installed")
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        if subprocess.run(["git", "init", "--quiet"], cwd=folder).returncode:
            raise InputError(f"{folder}: git init failed")
    typer.echo(
        f"Laid out a pipeline in {folder}. In that folder:\n"
        "  snakemake results/table2.csv --cores 4      builds a table on generated data\n"
        "  git add -A && git commit -m 'Start'         lets dvc exp compare experiments"
    )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for entry in sorted(path.iterdir()) if entry.name not in LEFT_OUT for file in _files(entry)]
