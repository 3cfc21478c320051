"""All that a published folder holds beyond its studies' own files."""

from pathlib import Path

import pandas as pd

from finreason.files import read_json
from finreason.report.budgets import budget_rows
from finreason.report.claims import claims_table
from finreason.report.figures import draw_errors
from finreason.report.layout import REPLYING_PARTS, TABLE_PARTS
from finreason.report.page.writing import write_report
from finreason.report.tables import ERRORS, ROWS, join_errors, join_rows, read_table, write_table


def parts_in(folder: Path) -> list[Path]:
    return sorted(rows.parent for pattern in (f"*/{ROWS}", f"ranking/*/{ROWS}") for rows in folder.glob(pattern))


def join_published(folder: Path) -> None:
    parts = parts_in(folder)
    for table, names in TABLE_PARTS.items():
        if present := [folder / name for name in names if folder / name in parts]:
            write_table(folder / f"{table}.csv", join_rows(present))
    if present := [folder / name for name in REPLYING_PARTS if folder / name in parts]:
        write_table(folder / ERRORS, errors := join_errors(present))
        draw_errors(errors).savefig(folder / "errors.png")
    profile, data = read_table(folder / "data.csv").iloc[0][["profile", "data"]]
    write_table(folder / "claims.csv", claims_table([*parts, *folder.glob("*.csv")], profile, data))
    records = {path.name.removesuffix("-run.json"): read_json(path) for path in folder.glob("*-run.json")}
    if costs := list(budget_rows(records, profile)):
        write_table(folder / "budgets.csv", pd.DataFrame(costs).assign(profile=profile, data=data))
    files = sorted(path for path in folder.iterdir() if path.is_file())
    write_report([*parts, *files], folder / "report.html", folder / "tables")
