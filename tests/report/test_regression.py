import shutil
import subprocess
import sys

import pandas as pd
import pytest
from conftest import ROOT

from finreason.report.regression import differences

COMMITTED = ROOT / "results"


@pytest.fixture
def table(tmp_path):
    for name in ("table2.csv", "data.csv"):
        shutil.copy(COMMITTED / name, tmp_path)
    return pd.read_csv(tmp_path / "table2.csv")


def check(table, folder):
    table.to_csv(folder / "table2.csv", index=False)
    return differences(COMMITTED, folder)


def test_a_small_drift_in_trained_figures_passes(table, tmp_path):
    assert check(table.assign(accuracy=table["accuracy"] - 0.05), tmp_path) == []


def test_an_untrained_model_fails_in_every_trained_row(table, tmp_path):
    untrained = table.loc[table["method"] == "zero_shot", "accuracy"].max()
    found = "\n".join(check(table.assign(accuracy=untrained), tmp_path))
    for row in table[table["method"] != "zero_shot"].itertuples():
        assert f" {row.method} {row.setting}: accuracy was" in found

    command = [sys.executable, "-m", "finreason.report.regression", COMMITTED]
    assert subprocess.run([*command, tmp_path], capture_output=True).returncode == 1
    assert subprocess.run([*command, COMMITTED]).returncode == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(n=table["n"] + 1),
        lambda table: table.assign(paper_accuracy=table["paper_accuracy"] + 1e-4),
        lambda table: table.assign(accuracy=None),
        lambda table: table.iloc[1:],
        lambda table: table.drop(columns="ci_low"),
    ],
)
def test_anything_else_must_be_equal(table, tmp_path, change):
    assert check(change(table), tmp_path) != []


def test_the_data_must_be_equal(table, tmp_path):
    (tmp_path / "data.csv").write_text((COMMITTED / "data.csv").read_text().replace("train", "Train"))
    assert check(table, tmp_path) == ["data.csv differs"]
