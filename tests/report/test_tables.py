import json

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from finreason.data.readers import read_records
from finreason.dialogue.replies import Reply
from finreason.files import read_lines, write_lines
from finreason.report.intervals import page_bootstrap
from finreason.report.measures import dialogue_measures
from finreason.report.submissions import score_submission
from finreason.report.verdicts import TurnVerdict
from finreason.steps import score_replies

COMMITTED_TABLES = sorted((ROOT / "results").rglob("table2.csv"))


def test_replies_become_the_measures_worked_by_hand(sample_dir, tmp_path):
    records = read_records(sample_dir / "finqa/train.json")
    turns = [c.triples()[0] for c in records if c.gold[0].program.count("(") == 2][:4]
    texts = [turns[0].gold.program, str(turns[1].gold.answer), "add(1, 1)", "the report says so"]
    replies = [Reply(id=t.id, text=text, tokens=5, evidence_lines_cut=1) for t, text in zip(turns, texts, strict=True)]
    files = {name: tmp_path / name for name in ("replies", "triples", "predictions", "verdicts")}
    write_lines(files["triples"], turns)
    write_lines(files["replies"], replies)
    score_replies.run(**files)

    assert "report says" not in files["predictions"].read_text() + files["verdicts"].read_text()
    expected = {
        "accuracy": 0.5,
        "n": 4,
        "program_accuracy": 0.25,
        "parse_error_rate": 0.25,
        "mean_program_length": 1,
        "mean_reply_tokens": 5,
        "evidence_lines_cut": 4,
    }
    assert dialogue_measures(read_lines(files["verdicts"], TurnVerdict)).items() >= expected.items()


def test_the_interval_has_the_binomial_width_and_repeats_within_a_page_do_not_narrow_it():
    pages, correct = [str(page) for page in range(400)], [True, False] * 200
    assert page_bootstrap(pages, correct) == pytest.approx((0.451, 0.549), abs=0.004)
    assert page_bootstrap(pages * 5, correct * 5) == pytest.approx(page_bootstrap(pages, correct))


def test_one_page_gives_no_interval():
    assert page_bootstrap(["p", "p"], [True, False]) == (0, 1)


@pytest.mark.parametrize("table", COMMITTED_TABLES, ids=lambda path: path.parent.name)
def test_committed_tables_follow_exactly_from_their_verdicts(table):
    for row in pd.read_csv(table).replace({np.nan: None}).to_dict("records"):
        verdicts = read_lines((ROOT / row["predictions"]).with_suffix(".verdicts.jsonl"), TurnVerdict)
        assert row.items() >= dialogue_measures(verdicts).items()


def test_published_verdicts_follow_from_their_predictions(shared):
    for path in pd.read_csv(ROOT / "results/published/cpu/table2.csv")["predictions"]:
        scored = score_submission(ROOT / path, shared / "data/convfinqa/dev.json").verdicts
        verdicts = read_lines((ROOT / path).with_suffix(".verdicts.jsonl"), TurnVerdict)
        assert [entry["id"] for entry in json.loads((ROOT / path).read_bytes())] == [v.id for v in verdicts]
        assert all(scored[v.id] == (v.execution, v.program) for v in verdicts)
