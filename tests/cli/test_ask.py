"""`ask` and `predict` with the shipped model."""

import json
import shutil

import pytest
from conftest import FLOAT32, ROOT
from trainings import outputs, step_arguments
from typer.testing import CliRunner

from finreason.api import SHIPPED, Model
from finreason.cli import app
from finreason.data.readers import read_records
from finreason.evaluation.parts import read_table
from finreason.files import read_json, write_json
from finreason.steps import train_ranker, train_sft

INCOME, REVIEW = ROOT / "examples/income.csv", ROOT / "examples/review.md"
GROWTH = ["What was revenue in 2023?", "And in 2022?", "What is the change?", "And in percent?"]


def finreason(*arguments, typed=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=typed)


@pytest.fixture(scope="module")
def model():
    return Model()


def test_the_shipped_model_is_small_and_is_the_published_one():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 25e6
    assert {file.suffix for file in SHIPPED.iterdir()} == {".safetensors", ".json", ".md"}
    for accuracy in read_table(ROOT / "results/published/shipped/rows.csv")["accuracy"]:
        assert f"| {accuracy:.1%} |" in (SHIPPED / "card.md").read_text()


def test_follow_ups_as_json_give_values_programs_and_sources():
    answers = json.loads(finreason("ask", INCOME, *GROWTH, "--json").stdout)
    assert [answer["value"] for answer in answers] == [1234.5, 1100, 134.5, 0.12227]
    assert list(answers[3]) == ["question", "value", "program", "sources", "confidence", "answered_by"]
    assert answers[3]["program"] == "subtract(1234.5, 1100), divide(#0, 1100)"
    assert answers[1]["sources"] == [{"number": "1100", "row": "Revenue", "column": "2022"}]
    assert all(0.5 < answer["confidence"] < 1 for answer in answers)


def test_typed_questions_give_the_calculation_and_its_places():
    output = finreason("ask", INCOME, typed="\n".join([*GROWTH, "", "quit", "And in 2021?"])).stdout
    assert all(
        part in output for part in ("0.12227 (12.23%)", "= (1234.5 - 1100) / 1100", 'row "Revenue", column "2023"')
    )
    assert "2021" not in output


@pytest.mark.parametrize(
    ("report", "question", "value", "place"),
    [
        (INCOME, "What was other income in 2023?", -14.2, "Other income"),
        (INCOME, "What was the effective tax rate in FY2022?", 0.245, "Effective tax rate"),
        (INCOME, "What was the change in other income from 2021 to 2022?", 10.7, "Other income"),
        (REVIEW, "What was long-term debt in 2022?", 700, "Long-term debt"),
        (REVIEW, "What was rent expense in 2023?", 31.6, "Rent expense was $31.6 million"),
    ],
)
def test_numbers_keep_their_signs_and_name_their_place(model, report, question, value, place):
    answer = model.open(report).ask(question)
    assert answer.value == value
    assert (answer.sources[0].row or answer.sources[0].sentence).startswith(place)


@pytest.mark.parametrize(
    ("questions", "value"),
    [
        (["What was revenue in 2023?", "And in 2022?", "What is the percentage change?"], 0.12227),
        (["What was revenue in 2022?", "And in 2023?", "What was the growth rate?"], 0.12227),
        (["What was revenue in 2022?", "And in 2023?", "What is the change?"], 134.5),
        (["What was revenue in 2023?", "And the year before?"], 1100),
        (["How much did revenue grow in 2023?"], 134.5),
        ([*GROWTH, "What was net income as a percentage of revenue in 2021?"], 0.09661),
    ],
)
def test_changes_run_forward_in_time_and_a_new_subject_starts_afresh(model, questions, value):
    dialogue = model.open(INCOME)
    assert [dialogue.ask(question) for question in questions][-1].value == value


@pytest.mark.parametrize(
    "question", ["What was revenue in 2019?", "How many employees were there in 2023?", "Who is the chairman?"]
)
def test_an_answer_that_the_report_lacks_is_withheld_and_so_is_what_builds_on_it(model, question):
    dialogue = model.open(INCOME)
    for answer in (dialogue.ask(question), dialogue.ask("What is that times 2?")):
        assert (answer.value, answer.program, answer.sources, answer.confidence) == (None, None, [], 0)
        assert "does not seem to hold" in answer.note
    assert dialogue.ask("What was net income in 2022?").value == 122.4


def test_an_empty_cell_is_not_answered_from_its_neighbour(model, tmp_path):
    (tmp_path / "a.csv").write_text(INCOME.read_text().replace("122.4", "n/a"))
    assert model.open(tmp_path / "a.csv").ask("What was net income in 2022?").value is None


def test_another_year_helps_only_where_the_year_was_missing(model):
    for first, value in (("What was revenue in 2019?", 1100), ("What was goodwill in 2023?", None)):
        dialogue = model.open(INCOME)
        assert [dialogue.ask(question).value for question in (first, "And in 2022?")] == [None, value]


def test_the_cost_of_sales_is_not_given_for_sales(model):
    assert model.open(INCOME).ask("What were sales in 2022?").value in (None, 1100)
    assert model.open(INCOME).ask("What was the cost of sales in 2022?").value == 682


def test_a_cached_base_model_needs_no_network(model, monkeypatch):
    expected = model.open(INCOME).ask(GROWTH[0])
    monkeypatch.setattr("socket.socket.send", lambda *_: pytest.fail("the network was used"))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("the network was used"))
    assert Model().open(INCOME).ask(GROWTH[0]) == expected


def test_a_reports_text_cannot_steer_the_terminal(tmp_path):
    write_json(tmp_path / "a.json", {"table": [["", "2023"], ["revenue\x1b]0;x\x07", "5"], ["cost", "3"]]})
    output = finreason("ask", tmp_path / "a.json", GROWTH[0]).stdout
    assert 'row "revenue ]0;x "' in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "missing.csv", "what?"], "missing.csv: No such file"),
        (["ask", INCOME, " "], "a question is empty"),
        (["ask", INCOME, "a" * 1001], "limit of 1,000 characters"),
        (["ask", INCOME, "what?", "--model", ROOT], "not a model's folder"),
        (["predict", INCOME, "--out", INCOME], "would overwrite a data file"),
        (["predict", INCOME, "--out", INCOME / "x"], "cannot be written"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    result = finreason(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.mark.parametrize("said_by", [None, "design.json", "card.md"])
def test_a_model_trained_on_generated_data_says_so(said_by, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    if said_by == "design.json":
        write_json(folder / said_by, read_json(folder / said_by) | {"generated_data": True})
    elif said_by:
        (folder / said_by).write_text("Profile `demo`, on generated data, so it is of no use on real reports: 9 finqa")
    result = finreason("ask", INCOME, GROWTH[0], "--model", folder, "--json")
    assert json.loads(result.stdout)[0]["value"] == 1234.5
    assert ("trained on generated data" in result.stderr) == bool(said_by)


def test_predict_reproduces_the_published_programs(shared, tmp_path):
    write_json(tmp_path / "dev.json", read_json(shared / "data/convfinqa/dev.json")[::10])
    assert finreason("predict", tmp_path / "dev.json", "--out", tmp_path / "out.json").exit_code == 0
    published, predicted = (
        read_json(ROOT / "results/published/shipped/convfinqa-dev.json"),
        read_json(tmp_path / "out.json"),
    )
    assert len(predicted) == sum(len(c.questions) for c in read_records(tmp_path / "dev.json"))
    assert all(prediction in published for prediction in predicted)


def test_an_adapter_that_writes_programs_answers_and_other_adapters_are_refused(
    tiny_model, conversations, tmp_path, monkeypatch, capsys
):
    arguments = step_arguments(tmp_path, conversations, tiny_model, FLOAT32)
    arguments["train_sft"]["generated_data"] = True
    for name, step in (("train_sft", train_sft), ("train_ranker", train_ranker)):
        step.run(**arguments[name], **outputs(tmp_path, name), checkpoints=tmp_path / f"{name}-progress")
    assert "a ranker only picks" in finreason("ask", INCOME, "what?", "--model", tmp_path / "train_ranker").stderr

    dialogue = Model(tmp_path / "train_sft").open(INCOME)
    assert "trained on generated data" in capsys.readouterr().err
    assert dialogue.ask(GROWTH[0]).value is None
    replies = iter(["subtract(1234.5, 1100)", "add(1234.5, 77)"])
    monkeypatch.setattr("finreason.models.chat.Chat.decode", lambda *_: next(replies))
    answer = dialogue.ask(GROWTH[2])
    assert (answer.value, answer.confidence, answer.sources[1].column) == (134.5, None, "2022")
    assert "not in the report" in dialogue.ask(GROWTH[3]).note
