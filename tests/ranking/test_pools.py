import re
from collections import Counter
from statistics import fmean

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from trainings import REWARD

from finreason.config import HardPools
from finreason.data.facts import facts_of
from finreason.data.readers import read_records
from finreason.data.schema import Conversation, Gold, Report
from finreason.files import write_lines
from finreason.program.reward import result_of
from finreason.program.syntax import parse
from finreason.ranking import baselines
from finreason.ranking.data import Candidate, Pool, Question, Scores, checks_of, pick, read_pools, wins_or_ties
from finreason.ranking.features import FactIndex
from finreason.ranking.paper_pools import paper_pool
from finreason.ranking.pools import hard_pools, same_answer

HARD = HardPools(proposals=40, sharpness=1.4)
TABLE = [["", "2020", "2019"], ["sales", "60", "40"], ["costs", "-7 ( 7 )", "0"]]


def asking(program, table=TABLE):
    report = Report(page="page", pre_text=[], table=table, post_text=[])
    gold = Gold(program=program, answer=result_of(program, table))
    return Conversation(id=program, dataset="finqa", report=report, questions=["what?"], gold=[gold])


AWKWARD = [
    asking("greater(60, 40)"),
    asking("subtract(60, 60)"),
    asking("divide(const_1, const_100000)"),
    asking("table_average(sales, none)"),
    asking("add(5, 5)", [["", "2020"], ["sales", "5"]]),
    asking("add(0, 0)", [["", "2020"], ["sales", "0"]]),
    asking("subtract(2020, 2019)", []),
    asking("exp(60, const_100)"),
]


@pytest.fixture(scope="module")
def train(sample_dir):
    return read_records(sample_dir / "finqa/train.json")


@pytest.fixture(scope="module")
def built(train):
    questions = train + AWKWARD
    pools = {"hard": hard_pools(train, AWKWARD, HARD, 0), "paper": [paper_pool(q, 0) for q in questions]}
    return {kind: list(zip(questions, pools[kind], strict=True)) for kind in pools}


def check(question, pool):
    assert pool.id == question.id
    assert len({candidate.value for candidate in pool.candidates}) == len(pool.candidates) == 8
    assert pool.candidates[pool.gold] == Candidate(program=question.gold[0].program, value=question.gold[0].answer)


def accuracy(pools, scores):
    return fmean(pick(Scores(id=pool.id, scores=row)) == pool.gold for pool, row in zip(pools, scores, strict=True))


def test_every_question_gets_eight_values(built):
    for question, pool in built["hard"]:
        check(question, pool)
        if isinstance(question.gold[0].answer, str):
            assert {"yes", "no"} <= {candidate.value for candidate in pool.candidates}


@pytest.mark.parametrize("kind", ["hard", "paper"])
def test_gold_is_at_any_slot(built, kind):
    slots = Counter(pool.gold for _, pool in built[kind])
    assert len(slots) == 8
    assert max(slots.values()) < len(built[kind]) / 4


@given(st.floats(-1e15, 1e15), st.text(max_size=8) | st.from_regex(r"-?\$? ?[0-9,.]{1,9}%?", fullmatch=True))
def test_a_paper_pool_is_filled_and_judged_for_any_answer(value, written):
    question = asking(f"multiply({value:.3f}, const_1)").model_copy(update={"written_answer": written})
    pool = Pool.model_validate_json(paper_pool(question, 0).model_dump_json())
    gold, checks = pool.candidates[pool.gold], checks_of(question, pool, REWARD)
    assert (len(checks), all(checks[pool.gold]), gold.text) == (8, True, written or gold.text)
    assert [own.exact for own in checks] == [own.text == gold.text for own in pool.candidates]
    assert len(baselines.calculator(pool)) == 8


def test_hard_distractors_are_true_calculations_over_the_pages_numbers(built):
    for question, pool in built["hard"]:
        page, table = FactIndex(facts_of(question.report)), question.report.table
        for candidate in pool.candidates[: pool.gold] + pool.candidates[pool.gold + 1 :]:
            assert result_of(candidate.program, table) == candidate.value
            assert page.holds(parse(candidate.program), table)


def test_a_held_out_gold_or_question_shapes_no_distractor(train):
    question = train[0].model_copy(update={"id": "held out"})
    other = question.model_copy(update={"questions": ["why?"], "gold": asking("add(const_7, const_1000)").gold})
    pools = [hard_pools(train[2:40], [q], HARD, 0)[-1] for q in (question, other)]
    first, second = ({c.program for slot, c in enumerate(pool.candidates) if slot != pool.gold} for pool in pools)
    # One may give way, for having gold's value.
    assert len(first & second) >= 6


def test_paper_pools_have_the_authors_distractors_in_their_shares():
    question = asking("subtract(60, 40), multiply(#0, 1000), divide(#1, 16)")
    question = question.model_copy(update={"written_answer": "1250.0%"})

    def kind(candidate):
        if candidate.program != question.gold[0].program:
            return "scrambled" if candidate.text == "incomplete" else "no program"
        if candidate.text in ("$1250.0%", "1250.0", "1,250.0%"):
            return "spelt otherwise"
        if re.fullmatch(r"\d+\.\d\d", candidate.text):
            return "moved" if 0.05 <= abs(candidate.value / 1250 - 1) <= 0.15 else "moved too far"
        return "integer" if candidate.text.isdigit() else "junk"

    pools = [paper_pool(question, seed) for seed in range(500)]
    kinds = Counter(kind(own) for pool in pools for slot, own in enumerate(pool.candidates) if slot != pool.gold)
    shares = {"moved": 43, "spelt otherwise": 14, "integer": 11, "junk": 11, "no program": 11, "scrambled": 10}
    assert {name: count / 35 for name, count in kinds.items()} == pytest.approx(shares, abs=1.5)


def test_real_paper_pools_hold_a_copy_of_gold_about_as_often_as_the_authors(shared):
    pools = [paper_pool(question, 0) for question in read_records(shared / "data/finqa/train.json")]
    assert 0.07 <= fmean(pool.candidates.count(pool.candidates[pool.gold]) > 1 for pool in pools) <= 0.1


@given(st.lists(st.floats(-100, 100, width=32) | st.floats(1, 1.03125, width=32), min_size=8, max_size=8))
def test_the_papers_ties_are_those_of_bfloat16_with_gold_first(scores):
    assert wins_or_ties(Scores(id="", scores=scores), 0) == (torch.tensor(scores).bfloat16().argmax() == 0)


def test_a_run_after_a_smaller_sft_takes_unseen_questions_while_there_are_any(train, tmp_path):
    write_lines(tmp_path / "questions", [Question(**dict(question), facts=[]) for question in train[:10]])
    write_lines(tmp_path / "pools", [paper_pool(question, 0) for question in train[:10]])
    seen, later = (
        [pool.id for _, pool in read_pools(tmp_path / "questions", tmp_path / "pools", 6, skip)] for skip in (0, 6)
    )
    assert (len({*seen, *later[:4]}), later[4:]) == (10, seen[:2])


def test_the_seed_decides(train):
    for build in (lambda seed: hard_pools(train[:6], [], HARD, seed), lambda seed: paper_pool(train[0], seed)):
        assert build(0) == build(0) != build(1)


def test_a_share_and_its_percentage_are_one_answer():
    assert same_answer(0.01639, 1.63906)
    assert same_answer(-25, -0.25)
    assert not any(same_answer(*pair) for pair in [(0.25, -25), (0.25, 2.5), (0, 0.0001), ("yes", 1), ("yes", "no")])


def test_a_calculator_solves_most_paper_pools_and_not_hard_ones(built):
    pools = {kind: [pool for _, pool in built[kind]] for kind in built}
    assert accuracy(pools["paper"], map(baselines.calculator, pools["paper"])) > 0.5
    assert accuracy(pools["hard"], map(baselines.calculator, pools["hard"])) < 0.25


def test_the_learned_baseline_finds_a_leak(built):
    pools = [pool for _, pool in built["paper"]]
    assert accuracy(pools[90:], baselines.learned_blind(pools[:90], pools[90:])) > 0.5


def test_the_evidence_baseline_marks_candidates_whose_operands_are_all_selected():
    question = asking("add(60, 7)")
    facts = [fact for fact in facts_of(question.report) if fact.literal in ("60", "-7")]
    programs = ["add(60, 7)", "add(60, const_2)", "table_sum(costs, none)", "add(60, 40)", "table_sum(x, none)", "add("]
    pool = Pool(id="q", candidates=[Candidate(program=program, value=0) for program in programs], gold=0)
    assert baselines.in_evidence(Question(**dict(question), facts=facts), pool) == [1, 1, 1, 0, 0, 0]


def test_a_tie_does_not_go_by_slot():
    picks = Counter(pick(Scores(id=str(number), scores=[1, 0, 1, 1])) for number in range(300))
    assert picks == pytest.approx({0: 100, 2: 100, 3: 100}, abs=25)
