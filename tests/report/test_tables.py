import json

import numpy as np
import pytest
from conftest import ROOT

from finreason.data.readers import read_records
from finreason.files import read_lines
from finreason.report.intervals import page_bootstrap
from finreason.report.measures import error_measures, ranking_measures, reply_measures
from finreason.report.regression import TABLES
from finreason.report.submissions import score_submission
from finreason.report.tables import read_table
from finreason.report.verdicts import PickVerdict, TurnVerdict

COMMITTED_TABLES = [
    table
    for name in TABLES
    for table in sorted((ROOT / "results").glob(f"**/{name}"))
    if table.parent.name in ("results", "cpu")
]
PUBLISHED = ROOT / "results/published/cpu"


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
        if row["study"] == "ranking":
            measures = ranking_measures(read_lines(path, PickVerdict))
        else:
            verdicts = read_lines(path.with_suffix(".verdicts.jsonl"), TurnVerdict)
            measures = error_measures(verdicts) if table.stem == "errors" else reply_measures(verdicts, row["prompt"])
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
