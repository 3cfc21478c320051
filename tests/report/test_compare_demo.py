import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from finreason.evaluation.parts import DOSES, NAME_COLUMNS, read_table
from tools.compare_demo import EXACT_FILES, JUDGED, TABLES, differences

COMMITTED = ROOT / "results"
AFTER_SFT = read_table(COMMITTED / "training.csv").query("method != 'sft'")
METHODS = sorted(set(zip(AFTER_SFT["study"], AFTER_SFT["method"], strict=True)))


@pytest.fixture
def check(tmp_path):
    shutil.copytree(COMMITTED / "metrics", tmp_path / "metrics")
    for name in (*EXACT_FILES, *TABLES, *JUDGED):
        shutil.copy(COMMITTED / name, tmp_path / name)

    def after(change, name="table2.csv"):
        change(read_table(COMMITTED / name)).to_csv(tmp_path / name, index=False)
        return differences(COMMITTED, tmp_path)

    return after


def drift(rows, by=0.05):
    return lambda table: table.assign(accuracy=table["accuracy"] - by * table.eval(rows))


def test_a_small_drift_passes_only_where_there_is_a_model(check):
    assert check(drift("model != 'none'")) == []
    (found,) = check(drift("method == 'calculator'"))
    assert found.startswith("table2.csv: ranking none calculator paper: accuracy was")


def test_lowered_accuracies_fail(check):
    found = check(drift("method in ['dpo', 'rloo']", by=0.14))
    assert [line.split(": ")[1] for line in found] == ["dialogue dpo", "ranking dpo", "ranking rloo"]


@pytest.mark.parametrize("name", [*JUDGED, "training.csv", "table3.csv", "metrics/validation/dialogue.json"])
def test_a_missing_file_fails(check, tmp_path, name):
    (tmp_path / name).unlink()
    assert differences(COMMITTED, tmp_path) == [f"{tmp_path / name} is missing"]


@pytest.mark.parametrize(("study", "method"), METHODS)
def test_a_method_that_does_nothing_or_goes_backwards_fails(check, study, method):
    def scaled(columns, factor):
        def change(table):
            table.loc[(table["study"] == study) & (table["method"] == method), columns] *= factor
            return table

        return change

    assert check(scaled(DOSES, 2), "training.csv") == []
    assert check(scaled(DOSES, 0), "training.csv")[0].startswith(f"training.csv: {study} {method}: ")
    # Generative RL logs no direction. Its own tests show that it learns what is rewarded.
    assert bool(check(scaled(["margin", "reward_gain"], -1), "training.csv")) == (study != "generative")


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


def test_a_file_that_needs_no_model_must_be_equal_or_the_command_fails(check, tmp_path):
    name = "bandit.csv"
    command = [sys.executable, "-m", "tools.compare_demo", COMMITTED, tmp_path]
    assert subprocess.run(command, cwd=ROOT).returncode == 0
    (tmp_path / name).write_text((COMMITTED / name).read_text().replace("1", "2", 1))
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"{name}: differs\n")
