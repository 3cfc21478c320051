import json

import numpy as np
import pytest
from conftest import ROOT

from finreason.data.readers import read_records
from finreason.dialogue.replies import Reply
from finreason.files import read_lines, write_lines
from finreason.report.intervals import page_bootstrap
from finreason.report.measures import dialogue_measures, ranking_measures
from finreason.report.submissions import score_submission
from finreason.report.tables import read_table
from finreason.report.verdicts import PickVerdict, TurnVerdict
from finreason.steps import score_replies

COMMITTED_TABLES = sorted((ROOT / "results").rglob("table?.csv"))
PUBLISHED = ROOT / "results/published/cpu"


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


def test_picks_become_the_measures_worked_by_hand():
    def verdict(page, reward, best_reward, top1=False, exact=False, numeric=False, logic=True):
        checks = {"top1": top1, "exact": exact, "numeric": numeric, "logic": logic}
        rewards = {"reward": reward, "best_reward": best_reward}
        return PickVerdict(id=page, page=page, pick=0, program="", value=0, evidence_lines_cut=0, **checks, **rewards)

    verdicts = [
        verdict("a", 2.7, 2.7, top1=True, exact=True, numeric=True),
        verdict("b", 1.7, 2.7, numeric=True),
        verdict("c", 0.8, 2.7),
        verdict("d", 0, 1.9, logic=False),
    ]
    expected = {
        "accuracy": 0.25,
        "exact_match": 0.25,
        "numeric_accuracy": 0.5,
        "logical_validity": 0.75,
        "average_reward": 1.3,
        "reward_ratio": 5.2 / 10,
        "reward_gap": 1.2,
    }
    measures = ranking_measures(verdicts)
    assert {name: measures[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("table", COMMITTED_TABLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_committed_tables_follow_from_their_verdicts(table):
    for row in read_table(table).replace({np.nan: None}).to_dict("records"):
        path = ROOT / row["predictions"]
        if row["study"] == "dialogue":
            measures = dialogue_measures(read_lines(path.with_suffix(".verdicts.jsonl"), TurnVerdict))
        else:
            measures = ranking_measures(read_lines(path, PickVerdict))
        assert {name: row[name] for name in measures} == pytest.approx(measures, abs=0.51e-4)


def test_published_dialogue_verdicts_follow_from_their_predictions(shared):
    for path in read_table(PUBLISHED / "dialogue/rows.csv")["predictions"]:
        scored = score_submission(ROOT / path, shared / "data/convfinqa/dev.json").verdicts
        verdicts = read_lines((ROOT / path).with_suffix(".verdicts.jsonl"), TurnVerdict)
        assert [entry["id"] for entry in json.loads((ROOT / path).read_bytes())] == [v.id for v in verdicts]
        assert all(scored[v.id] == (v.execution, v.program) for v in verdicts)


def test_published_picks_count_as_right_only_where_they_are_gold(shared):
    gold = {question.id: question.gold[0] for question in read_records(shared / "data/finqa/test.json")}
    paths = list(PUBLISHED.glob("ranking/*/*.jsonl"))
    assert paths
    for verdict in (verdict for path in paths for verdict in read_lines(path, PickVerdict)):
        assert verdict.top1 == ((verdict.program, verdict.value) == (gold[verdict.id].program, gold[verdict.id].answer))
