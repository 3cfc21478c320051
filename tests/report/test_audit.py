"""Committed results against their per-item files, and the page that shows them."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from finreason.evaluation.parts import read_table, write_table
from finreason.evaluation.sweeps import choose
from finreason.report.audit import audit, misjudged, read_gold
from finreason.report.manual import stale_headlines, stale_intervals
from finreason.report.page import ErrorExample, write_report
from finreason.report.publish import is_outdated, join_published, parts_in

PUBLISHED = ROOT / "results/published/cpu"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_an_edited_verdict_table_or_claim_is_found(tmp_path):
    folder = shutil.copytree(PUBLISHED, tmp_path / "cpu")
    edit(folder / "prompts/smollm2-135m-zero_shot-own.verdicts.jsonl", '"execution":false', '"execution":true')
    edit(folder / "table2.csv", ",0.", ",0.9")
    edit(folder / "claims.csv", "inconclusive", "supported")
    edit(folder / "bandit.csv", ",0.", ",0.9")
    faults = "\n".join(audit(folder))
    assert all(
        part in faults
        for part in ("zero_shot-own: accuracy is", "table2.csv: is not", "claims.csv: is not", "bandit.csv, overlap")
    )


def test_an_edited_prediction_is_found_with_the_data(shared, tmp_path):
    gold, kept = read_gold(shared / "data"), shutil.copytree(PUBLISHED / "best", tmp_path / "best") / "finqa-test.json"
    assert list(misjudged(kept, 1, gold)) == []
    kept.write_text(kept.read_text().replace("divide(", "add("))
    assert "is not what the data gives" in next(misjudged(kept, 1, gold))


def test_the_readme_must_quote_the_published_figures(tmp_path):
    assert stale_headlines(ROOT / "README.md", PUBLISHED) == []
    edit(shutil.copy(ROOT / "README.md", tmp_path / "README.md"), "% on FinQA test", "1% on FinQA test")
    assert len(stale_headlines(tmp_path / "README.md", PUBLISHED)) == 1


def test_the_manual_must_quote_published_intervals(tmp_path):
    (tmp_path / "table.csv").write_text("accuracy,ci_low,ci_high\n0.5512,0.5025,0.598\n")
    (tmp_path / "ablation.csv").write_text("accuracy,change,change_ci_low,change_ci_high\n0.4,-0.002,-0.026,0.022\n")
    page = tmp_path / "page.md"
    page.write_text("| **55.1** [50.3, 59.8] | -0.2 [-2.6, +2.2] | 55.1\n[50.3, 59.9] | +0.2 [-2.6, +2.2] |")
    assert [fault.split(": ")[1] for fault in stale_intervals([page], tmp_path.glob("*.csv"))] == [
        "55.1\n[50.3, 59.9] is not published for any row",
        "+0.2 [-2.6, +2.2] is not published for any row",
    ]


def test_an_interval_on_another_systems_line_is_found(tmp_path):
    (tmp_path / "table.csv").write_text("method,accuracy,ci_low,ci_high\nsft,0.55,0.5,0.6\ndpo,0.53,0.48,0.58\n")
    page = tmp_path / "page.md"
    page.write_text("| `sft` | 55.0 [50.0, 60.0] |\n| `dpo` | 55.0 [50.0, 60.0] |\nUnlike `dpo`: 55.0 [50.0, 60.0]")
    assert list(stale_intervals([page], [tmp_path / "table.csv"])) == [
        f"{page}: 55.0 [50.0, 60.0] is not published for dpo"
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [("MiniLM-L6", "TinyBERT-L2"), ("` 001", "` 002"), ("`hard`", "`paper`"), ("| ConvFinQA |", "| FinQA test |")],
)
def test_swapped_models_runs_pools_or_datasets_are_found(tmp_path, one, other):
    tables = list(PUBLISHED.parent.glob("*/*.csv"))
    text = (ROOT / "docs/ranking.md").read_text() + (ROOT / "docs/best.md").read_text()
    page = tmp_path / "page.md"
    page.write_text(text)
    assert list(stale_intervals([page], tables)) == []
    page.write_text(one.join(part.replace(one, other) for part in text.split(other)))
    assert list(stale_intervals([page], tables)) != []


def test_a_demo_page_says_so_everywhere_and_keeps_report_text_as_text(tmp_path):
    hostile = "<script>alert(1)</script>"
    example = ErrorExample("wrong_operand", 1, hostile, [[hostile]], [(hostile, hostile)], hostile)
    demo = shutil.copytree(PUBLISHED, tmp_path / "demo")
    for table in demo.rglob("*.csv"):
        table.write_text(re.sub(",cpu,(local|official)", ",demo,sample", table.read_text()))
    join_published(demo)
    write_report([*parts_in(demo), *demo.glob("*.*")], tmp_path / "page.html", [example])
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<script"), page.count("&lt;script&gt;"), page.count("http://") + page.count("https://")) == (
        0,
        5,
        0,
    )
    assert page.index("not a reproduction") < page.index("Of 20 claims") < page.index("Table 1")
    tables = list((demo / "tables").iterdir())
    assert len(tables) == 2 * 11
    assert all("DEMO" in table.read_text() for table in tables)


def test_every_published_table_and_the_page_say_that_the_data_is_a_partial_copy():
    tables = [*PUBLISHED.glob("tables/*"), *PUBLISHED.glob("*.csv"), *PUBLISHED.rglob("rows.csv")]
    silent = {file.name for file in (*tables, PUBLISHED / "report.html") if "partial copy" not in file.read_text()}
    assert silent == {"data.csv", "bandit-seeds.csv"}


def test_a_run_from_before_means_over_seeds_passes_the_audit_and_is_upgraded(tmp_path):
    folder = shutil.copytree(ROOT / "tests/report/first-seed-run", tmp_path / "run")
    picks = {file: file.read_bytes() for file in folder.rglob("*.jsonl")}
    assert (is_outdated(folder), audit(folder)) == (True, [])
    before = read_table(folder / "table2.csv")
    assert not before["accuracy"].equals(before["accuracy_mean"])
    subprocess.run([sys.executable, "-m", "finreason.report.publish", folder], cwd=ROOT / "src", check=True)
    assert (is_outdated(folder), audit(folder)) == (False, [])
    assert read_table(folder / "table2.csv")["accuracy"].equals(before["accuracy_mean"])
    assert picks == {file: file.read_bytes() for file in folder.rglob("*.jsonl")}


def test_a_choice_that_its_sweep_does_not_give_is_found(tmp_path):
    folder = shutil.copytree(ROOT / "tests/report/first-seed-run", tmp_path / "run")
    shared = {"study": "dialogue", "model": "m", "start_accuracy": 0.5, "changed_share": 0.1, "objective_gain": 1e-6}
    trials = choose([shared | {"validation_accuracy": accuracy} for accuracy in (0.4, 0.3)], [])
    write_table(folder / "sweeps/dialogue.csv", trials)
    assert "should be chosen" not in str(audit(folder))
    write_table(folder / "sweeps/dialogue.csv", trials.assign(chosen=[False, True]))
    assert "should be chosen" in str(audit(folder))


@pytest.mark.parametrize("text", ["<code>", "DEMO"])
def test_the_published_page_has_no_example_and_no_warning(text):
    assert text not in (PUBLISHED / "report.html").read_text().replace("<code>results/report.html", "")
