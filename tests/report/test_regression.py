import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from finreason.report.regression import EXACT_FILES, TABLES, differences
from finreason.report.tables import NAME_COLUMNS, read_table

COMMITTED = ROOT / "results"


@pytest.fixture
def check(tmp_path):
    for name in (*EXACT_FILES, *TABLES):
        shutil.copy(COMMITTED / name, tmp_path)

    def after(change, name="table2.csv"):
        change(read_table(COMMITTED / name)).to_csv(tmp_path / name, index=False)
        return differences(COMMITTED, tmp_path)

    return after


def drift(rows):
    return lambda table: table.assign(accuracy=table["accuracy"] - 0.05 * table.eval(rows))


def test_a_small_drift_passes_only_where_there_is_a_model(check):
    assert check(drift("model != 'none'")) == []
    (found,) = check(drift("method == 'calculator'"))
    assert found.startswith("table2.csv: ranking none calculator paper: accuracy was")


@pytest.mark.parametrize(
    ("name", "rows", "untrained"),
    [
        ("table2.csv", "study == 'dialogue'", "zero_shot"),
        ("table2.csv", "model != 'none' and setting == 'hard'", "untrained"),
        ("generative.csv", "study == 'generative'", "untrained"),
        ("table1.csv", "model != 'none' and setting == 'hard'", "untrained"),
    ],
)
def test_an_untrained_model_fails_in_every_trained_row(check, name, rows, untrained):
    study = read_table(COMMITTED / name).query(rows)
    best_untrained = study.loc[study["method"] == untrained, "accuracy"].max()
    found = "\n".join(check(lambda table: table.assign(accuracy=best_untrained), name))
    for _, row in study[study["method"] != untrained].iterrows():
        assert " ".join(row[NAME_COLUMNS].dropna()) + ": accuracy was" in found


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(n=table["n"] + 1),
        lambda table: table.assign(paper_accuracy=table["paper_accuracy"] + 1e-4),
        lambda table: table.assign(accuracy=float("nan")),
        lambda table: table.iloc[1:],
        lambda table: table.drop(columns="ci_low"),
    ],
)
def test_anything_else_must_be_equal(check, change):
    assert check(change) != []


@pytest.mark.parametrize("name", EXACT_FILES)
def test_a_file_that_needs_no_model_must_be_equal_or_the_command_fails(check, tmp_path, name):
    command = [sys.executable, "-m", "finreason.report.regression", COMMITTED, tmp_path]
    assert subprocess.run(command).returncode == 0
    (tmp_path / name).write_text((COMMITTED / name).read_text().replace("1", "2", 1))
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"{name} differs\n")
