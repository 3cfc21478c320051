"""Keeps a run in git: its parts, all that is joined from them, and what it cost.

`python -m finreason.report.publish FOLDER` brings a published run's tables and figures up to this version.
"""

import sys
from collections.abc import Collection, Iterator, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from finreason.errors import InputError
from finreason.evaluation.parts import (
    CURVES,
    ERRORS,
    ROWS,
    TRAINING,
    change_from_sft,
    error_figures,
    join_errors,
    join_rows,
    read_table,
    row_figures,
    seed_files,
    source_of,
    verdicts_beside,
    write_table,
)
from finreason.evaluation.sweeps import join_trials
from finreason.evaluation.verdicts import claims_table
from finreason.files import read_json, write_json
from finreason.papers import PUBLICATIONS, RANKER_PUBLICATIONS, REPLYING_PARTS, STUDIES, TABLE_PARTS, study_of
from finreason.report.figures import draw_errors, draw_ranking
from finreason.report.page import write_report
from finreason.report.plots import draw_effects, draw_sweeps
from finreason.report.tables import display_tables, write_formatted

MEMORY_MB = 8000
CORES = 2
# A folder may hold one record for both rankers.
BOTH_RANKERS = "ranking"
RANKING = (BOTH_RANKERS, *RANKER_PUBLICATIONS)


class Budget(NamedTuple):
    studies: tuple[str, ...]
    hours: float | None  # on two cores
    follows: tuple[str, ...] = ()  # studies whose jobs are already paid for


BUDGETS = [
    Budget(("dialogue",), 3.5),
    Budget(RANKING, 3),
    Budget(("prompts", "generative", "bandit"), 2.5, follows=("dialogue", *RANKING)),
    Budget(("best",), 4),
    Budget(("ablation",), None),
]


def budget_rows(records: Mapping[str, Any], profile: str) -> Iterator[dict[str, object]]:
    """From each study's run record. A job counts with the cores that it held, and once in a row."""
    for budget in BUDGETS:
        studies = [study for study in budget.studies if study in records]
        paid = {job["output"] for study in budget.follows if study in records for job in records[study]["jobs"]}
        jobs = {job["output"]: job for study in studies for job in records[study]["jobs"] if job["output"] not in paid}
        # The budgets are those of the short protocol.
        is_budgeted = profile == "cpu" and not any(_is_full(records[study]) for study in studies)
        if jobs:
            yield {
                "studies": ", ".join(studies),
                "hours": sum(job["seconds"] * job.get("cores", 1) for job in jobs.values()) / CORES / 3600,
                "budget_hours": budget.hours if is_budgeted else None,
                "peak_memory_mb": max(job["peak_memory_mb"] for job in jobs.values()),
                "budget_memory_mb": MEMORY_MB if profile == "cpu" else None,
                "commits": " ".join(sorted({_short(job["commit"]) for job in jobs.values()})),
                "hardware": "; ".join(sorted({name for study in studies for name in records[study]["hardware"]})),
            }


def _is_full(record: Mapping[str, Any]) -> bool:
    return bool(record.get("parameters", {}).get("protocol") == "full")


def _short(commit: str) -> str:
    """With any `-dirty`."""
    return commit[:7] + commit[40:]


def publish(results: Path, folder: Path, jobs: Mapping[str, Mapping[str, Any]], parameters: Any) -> None:
    """`jobs` has, for each publication, the stamp of every job behind it. The others in `folder` stay as they are."""
    data = _joint_data(read_table(results / "data.csv"), folder, jobs.keys())
    records = {name: _record(stamps, parameters, data["data"].iloc[0]) for name, stamps in jobs.items()}
    _check_same_pools(folder, records)
    upgrade(folder)
    if records.keys() & RANKER_PUBLICATIONS:
        (folder / f"{BOTH_RANKERS}-run.json").unlink(missing_ok=True)
    for name, record in records.items():
        for file in PUBLICATIONS[name]:
            _replace(results / file, folder / file, f",{results.as_posix()}/", f",{folder.as_posix()}/")
        write_json(folder / f"{name}-run.json", record)
    write_table(folder / "data.csv", data)
    join_published(folder)
    draw_published(folder)


def _joint_data(new: pd.DataFrame, folder: Path, names: Collection[str]) -> pd.DataFrame:
    """A published folder has one `data.csv`, which must hold for every study in it."""
    others = [name for name, files in PUBLICATIONS.items() if name not in names and (folder / files[0]).exists()]
    if not others or not (folder / "data.csv").exists():
        return new
    old = read_table(folder / "data.csv")
    both = old.merge(new, on=["dataset", "split"])
    if (both["sha256_x"] != both["sha256_y"]).any() or old["data"].iloc[0] != new["data"].iloc[0]:
        raise InputError(
            f"{folder} holds {', '.join(others)} from other data, and nothing was published; "
            "use a profile of another name, or move that folder away"
        )
    return pd.concat([old, new]).drop_duplicates(["dataset", "split"])


def _check_same_pools(folder: Path, records: Mapping[str, Any]) -> None:
    """The rankers share their baselines, and two claims compare them item by item."""

    def pools(record: Mapping[str, Any]) -> set[str | None]:
        return {job.get("sha256") for job in record["jobs"] if Path(job["output"]).parts[-3:-2] == ("pools",)}

    for own, other in permutations(RANKER_PUBLICATIONS):
        if own in records and other not in records and (folder / PUBLICATIONS[other][0]).exists():
            kept = folder / f"{other}-run.json"
            if not kept.exists() or pools(read_json(kept)) != pools(records[own]):
                raise InputError(
                    f"{folder} holds {other} with no record of the same pools, and nothing was published; "
                    "publish_ranking replaces both rankers"
                )


def _replace(source: Path, target: Path, old_place: str, new_place: str) -> None:
    for file in _files_of(target):
        file.unlink()
    for file in _files_of(source):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        content = file.read_bytes()
        copy.write_bytes(content.replace(old_place.encode(), new_place.encode()) if file.suffix == ".csv" else content)


def _files_of(path: Path) -> list[Path]:
    """A file, or those of a part that its rows account for. Any other file there is the user's."""
    if not (path / ROWS).is_file():
        return [file for file in (path, *path.glob("*-*finqa.verdicts.jsonl")) if file.is_file()]
    files = [path / name for name in (ROWS, ERRORS, TRAINING, "confidence.csv")]
    for row in read_table(path / ROWS).to_dict("records"):
        kept = seed_files(path / Path(row["predictions"]).name, row.get("seeds", 1))
        files += [
            *kept,
            *map(verdicts_beside, kept),
            *(path / CURVES / f"{n}.csv" for n in (kept[0].stem, row["model"])),
        ]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _record(stamps: Mapping[str, Any], parameters: Any, data: str) -> dict[str, Any]:
    runs = [stamp["run"] for stamp in stamps.values()]
    return {
        "data": data,
        "parameters": parameters,
        "commits": sorted({run["commit"] for run in runs}),
        "packages": dict(sorted(item for stamp in stamps.values() for item in stamp["recipe"]["libraries"].items())),
        "hardware": sorted({run["hardware"] for run in runs}),
        "minutes": round(sum(run["seconds"] for run in runs) / 60, 1),
        "peak_memory_mb": max(run["peak_memory_mb"] for run in runs),
        "jobs": [
            {"output": output, "sha256": next(iter(stamp["outputs"].values()))}
            | {key: value for key, value in stamp["run"].items() if key != "hardware"}
            for output, stamp in stamps.items()
        ],
    }


def parts_in(folder: Path) -> list[Path]:
    return sorted(rows.parent for pattern in (f"*/{ROWS}", f"ranking/*/{ROWS}") for rows in folder.glob(pattern))


def is_outdated(folder: Path) -> bool:
    """Its rows show their first seed, and its verdicts follow an earlier rule."""
    return (folder / "claims.csv").is_file() and "primary" not in read_table(folder / "claims.csv")


def upgrade(folder: Path) -> None:
    """Computes the rows again from their per-item files, which stay as they are."""
    if not is_outdated(folder):
        return
    for part in parts_in(folder):
        rows: list[dict[Any, Any]] = read_table(part / ROWS).to_dict("records")
        seeds = {row["predictions"]: row.get("seeds", 1) for row in rows}
        kept = {file: part / Path(file).name for file in seeds}
        for row in rows:
            row |= row_figures(kept[row["predictions"]], row.get("seeds", 1), row.get("prompt", "calculation_only"))
        for row in (row for row in rows if not pd.isna(row.get("change_from_sft"))):
            row["change_from_sft"] = change_from_sft(row, rows)
        write_table(part / ROWS, rows)
        if (part / ERRORS).is_file():
            errors = read_table(part / ERRORS).to_dict("records")
            write_table(
                part / ERRORS, [r | error_figures(kept[r["predictions"]], seeds[r["predictions"]]) for r in errors]
            )
    tables = [part / name for part in parts_in(folder) for name in (ROWS, ERRORS, TRAINING, "confidence.csv")]
    for file in (file for file in (*tables, folder / "bandit.csv", folder / "ablation.csv") if file.is_file()):
        study = study_of(file.relative_to(folder).as_posix().removesuffix(f"/{file.name}"))
        source = source_of(folder / "data.csv", STUDIES[study][1] if study in STUDIES else None)
        write_table(file, pd.read_csv(file, dtype=str).assign(**source))


def join_published(folder: Path) -> None:
    """Every table that follows from the parts."""
    parts, sweeps, source = parts_in(folder), sorted(folder.glob("sweeps/*.csv")), source_of(folder / "data.csv")
    for table, names in (TABLE_PARTS | {"best": ["best"]}).items():
        if present := [folder / name for name in names if folder / name in parts]:
            write_table(folder / f"{table}.csv", join_rows(present))
    if present := [folder / name for name in REPLYING_PARTS if folder / name in parts]:
        write_table(folder / ERRORS, join_errors(present))
    if sweeps:
        write_table(folder / "sweeps.csv", join_trials(sweeps))
    write_table(folder / "claims.csv", claims_table([*parts, *sweeps, *folder.glob("*.csv")], source))
    records = {path.name.removesuffix("-run.json"): read_json(path) for path in folder.glob("*-run.json")}
    if costs := list(budget_rows(records, source["profile"])):
        write_table(folder / "budgets.csv", pd.DataFrame(costs).assign(**source))
    for shown in display_tables({path.name: path for path in folder.glob("*.csv")}):
        write_formatted(shown, folder / "tables")


def draw_published(folder: Path) -> None:
    """The figures that follow from the tables, and the page."""
    for figure, draw, tables in (
        ("effects.png", draw_effects, ["claims.csv"]),
        ("errors.png", draw_errors, [ERRORS]),
        ("sweeps.png", draw_sweeps, ["sweeps.csv"]),
        ("figure2.png", draw_ranking, [f"ranking/strong/{ROWS}", f"ranking/baselines/{ROWS}"]),
    ):
        if all((folder / table).is_file() for table in tables):
            draw(*(read_table(folder / table) for table in tables)).savefig(folder / figure)
    write_report([*parts_in(folder), *folder.glob("*.*")], folder / "report.html")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "data.csv").is_file():
        sys.exit("Name the folder of a published run, such as results/published/cpu")
    for update in (upgrade, join_published, draw_published):
        update(Path(sys.argv[1]))
