import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finreason.program.execute import execute
from finreason.program.judge import WRONG, judge
from finreason.program.syntax import InvalidProgram, from_tokens, parse, to_tokens

TABLE = [
    ["year", "2019", "2018"],
    ["sales", "1", "2"],
    ["sales", "$ 1,200", "-45 ( 45 )"],
    ["margin", "5% ( 5 % )", "7%"],
    ["notes", "3", "n/a"],
    ["parts, other", "4", "6"],
    ["alone"],
    [],
]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("add(1,234, 1)", 1235),
        ("subtract(5, 7), divide(#0, 3)", -0.66667),
        ("divide(1, 3), multiply(#0, const_1000000)", 333333.33333),
        ("multiply(12.5%, const_m1)", -0.125),
        ("exp(2, 0.5)", 1.41421),
        ("greater(2, 1)", "yes"),
        ("greater(2, 2)", "no"),
        ("table_sum(sales, none)", 1155),
        ("table_min(sales, anything)", -45),
        ("table_max(year, none)", 2019),
        ("table_average(margin, none)", 0.06),
        ("table_sum(parts, other, none)", 10),
        ("6.625%", 0.06625),
    ],
)
def test_values(text, value):
    program = parse(text)
    assert execute(program, TABLE) == value
    assert from_tokens(to_tokens(program), bare_number=True) == program


@pytest.mark.parametrize(
    "text",
    [
        "add($5, 1)",
        "add(5 million, 1)",
        "add((5), 1)",
        "add(1,2)",
        "add(1, 2, 3)",
        "add(1, 2),",
        "1, 2",
        "add(#0, 1)",
        "add(1, 2), add(#2, 1), add(1, 1)",
        "add(1, 2), add(#-1, 1)",
        "add(nan, 1)",
        "add(1e999, 1)",
        "modulo(1, 2)",
        "divide(1, 0)",
        "divide(1, 0), add(1, 1)",
        "exp(10, 400)",
        "exp(-8, 0.5)",
        "exp(0, -1)",
        "multiply(1e200, 1e200), divide(1, #0)",
        "greater(2, 1), add(#0, #0)",
        "greater(2, 1), greater(#0, #0)",
        "table_sum(notes, none)",
        "table_sum(Sales, none)",
        "table_max(alone, none)",
        "table_average(alone, none)",
        "table_sum(sales, none), table_sum(#0, none)",
    ],
)
def test_invalid_programs(text):
    with pytest.raises(InvalidProgram):
        execute(parse(text), TABLE)


@pytest.mark.parametrize(
    ("tokens", "right"),
    [
        (["add(", "1", "2", ")", "EOF"], True),
        (["add(", " 1", "2 ", ")", "divide(", "#0", "EOF"], True),
        (["add(", "1", "2", ")", "wrong(", "EOF"], False),
        (["add", "1", "2", ")", "EOF"], False),
        (["add(", "1", "2", "]", "EOF"], False),
        (["add(", "1", "2", ")"], False),
        (["3", "EOF"], False),
        (["EOF"], False),
        ([], False),
    ],
)
def test_the_shape_of_a_submission(tokens, right):
    assert judge(tokens, "add(1, 2)", 3, TABLE, bare_number=False) == (right, right)


def test_a_bare_number_is_a_program_in_convfinqa_and_must_be_spelt_as_gold():
    assert judge(["3.0", "EOF"], "3.0", 3, TABLE, bare_number=True) == (True, True)
    assert judge(["3", "EOF"], "3.0", 3, TABLE, bare_number=True) == (True, False)


def test_there_is_no_tolerance_and_no_factor_of_100():
    for near in ("0.14101", "14.1"):
        assert judge([near, "EOF"], "0.141", 0.141, TABLE, bare_number=True) == WRONG


@pytest.mark.parametrize("operation", ["exp(", "multiply("])
def test_towers_and_very_long_programs_end(operation):
    tokens = ["divide(", "2", "2", ")"]
    for step in range(5_000):
        tokens += [operation, f"#{step}", f"#{step}", ")"]
    assert not judge([*tokens, "EOF"], "add(2, 1)", 3, TABLE, bare_number=False).program
    tokens[0] = "exp("
    assert judge([*tokens, "EOF"], "exp(2, 1)", 2, TABLE, bare_number=False) == WRONG


OPERATIONS = st.sampled_from(["add(", "divide(", "exp(", "greater(", "table_max("])
ARGUMENTS = st.sampled_from(["0", "-1", "1e308", "#0", "#1", "sales", "alone", "%", "const_"]) | st.text(max_size=4)


@given(st.lists(st.tuples(OPERATIONS, ARGUMENTS, ARGUMENTS, st.just(")")), max_size=4))
def test_no_prediction_raises_and_the_right_program_gives_the_right_answer(steps):
    verdict = judge([token for step in steps for token in step] + ["EOF"], "add(0, -1)", -1, TABLE, bare_number=True)
    assert verdict.execution or not verdict.program


@given(st.text(alphabet="ad(), #01%.", max_size=25))
def test_whatever_parses_survives_the_trip_through_tokens(text):
    with contextlib.suppress(InvalidProgram):
        program = parse(f"add({text})")
        assert judge(to_tokens(program), f"add({text})", execute(program, []), [], bare_number=False) == (True, True)
