import pytest

from finreason.data.schema import Evidenced, Gold, Report
from finreason.evaluation.metrics import accuracy_metrics, error_metrics, reply_metrics
from finreason.evaluation.score import TurnScore, score_conversation
from finreason.files import read_lines, write_lines
from finreason.generation.prompts import Reply
from finreason.steps import score_replies

GOLD = {"840": 840, "700": 700, "subtract(840, 700)": 140, "subtract(840, 700), divide(#0, 700)": 0.2}
RIGHT = list(GOLD)
CONVERSATION = Evidenced(
    id="c",
    dataset="convfinqa",
    report=Report(page="p", pre_text=[], table=[["sales", "840", "700", "650"]], post_text=[]),
    questions=["?"] * 4,
    gold=[Gold(program=program, answer=answer) for program, answer in GOLD.items()],
    evidence=[["2016: 840", "2014: 650"], ["2015: $700"], [], []],
)


def replies(texts, cut=0):
    return [
        Reply(id=f"c_{turn}", text=text, tokens=5, evidence_lines_cut=cut * (turn == 1))
        for turn, text in enumerate(texts)
    ]


def verdicts(texts, prompt="calculation_only", own_history=True, cut=0):
    return [
        verdict for _, verdict in score_conversation(CONVERSATION, replies(texts, cut), prompt, own_history=own_history)
    ]


def errors(texts, **options):
    return [verdict.error for verdict in verdicts(texts, **options)]


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ("divide(140, 700)", None),
        ("divide(subtract(840, 700), 700)", "nested_call"),
        ("140 / 700", "wrong_format"),
        ("divide(#0, 700)", "unresolved_reference"),
        ("divide(840, 0)", "failed_execution"),
        ("table_sum(costs, none)", "failed_execution"),
        ("subtract(840, 650), divide(#0, 650)", "wrong_operand"),
        ("subtract(840, 700), divide(#0, 650)", "wrong_operand"),
        ("subtract(700, 840), divide(#0, 700)", "wrong_operation"),
        ("subtract(840, 700), divide(#0, 700), multiply(#1, 100)", "wrong_operation"),
    ],
)
def test_each_kind_of_error(last, error):
    assert errors([*RIGHT[:3], last]) == [None, None, None, error]


def test_an_error_follows_an_earlier_one_only_on_the_models_own_history():
    texts = ["840", "650", "subtract(840, 650)", "subtract(700, 840), divide(#0, 700)"]
    assert errors(texts) == [None, "wrong_operand", "follows_earlier_error", "wrong_operation"]
    assert errors(texts, own_history=False) == [None, "wrong_operand", "wrong_operand", "wrong_operation"]


def test_evidence_that_was_cut_is_missing():
    assert errors(["840", "650", *RIGHT[2:]], cut=1) == [None, "missing_evidence", None, None]
    stated = errors(["650", "650", "It is unclear.", "20%"], prompt="final_answer", cut=1)
    assert stated == ["wrong_value", "missing_evidence", "wrong_format", None]


def test_replies_become_the_measures_worked_by_hand(tmp_path):
    files = {name: tmp_path / name for name in ("replies", "split", "predictions", "verdicts")}
    write_lines(files["split"], [CONVERSATION])
    write_lines(files["replies"], replies(["840", "add(700, 0)", "add(840, 700)", "the report says so"], cut=1))
    score_replies.run(**files, prompt="calculation_only", history="own")

    assert "report says" not in files["predictions"].read_text() + files["verdicts"].read_text()
    judged = read_lines(files["verdicts"], TurnScore)
    expected = {
        "accuracy": 0.5,
        "n": 4,
        "program_accuracy": 0.25,
        "parse_rate": 0.75,
        "parse_error_rate": 0.25,
        "mean_program_length": 2 / 3,
        "mean_reply_tokens": 5,
        "evidence_lines_cut": 1,
    }
    assert (accuracy_metrics([judged]) | reply_metrics(judged, "calculation_only")).items() >= expected.items()
    found = {name: share for name, share in error_metrics(judged).items() if share}
    assert found == {"n": 4, "right": 0.5, "right_but_longer": 0.25, "wrong_format": 0.25, "wrong_operation": 0.25}


def test_a_hybrid_reply_is_judged_on_its_answer_and_on_its_calculation():
    texts = [
        "Calculation: 840\nAnswer: 840.5",
        "Calculation: 700\nAnswer: 700",
        "Calculation: subtract(840, 700)",
        "Calculation: 140 / 700\nAnswer: 25%",
    ]
    expected = {"accuracy": 0.25, "accuracy_et": 0.5, "calculation_accuracy": 0.75, "unanswered_rate": 0.25}
    judged = verdicts(texts, "hybrid")
    assert (accuracy_metrics([judged]) | reply_metrics(judged, "hybrid")).items() >= expected.items()
