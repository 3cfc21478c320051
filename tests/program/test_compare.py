import itertools
import operator

import pytest
import sympy

from finreason.program.compare import same_program
from finreason.program.syntax import parse


@pytest.mark.parametrize(
    ("predicted", "gold", "same"),
    [
        ("add(2, 1)", "add(1, 2)", True),
        ("subtract(2, 1)", "subtract(1, 2)", False),
        ("multiply(5, 100.0)", "multiply(5, 100)", False),
        ("multiply(5, const_100)", "multiply(5, 100)", False),
        ("divide(1, 3), divide(2, 3), add(#0, #1)", "add(1, 2), divide(#0, 3)", True),
        ("add(1, 1), add(1, 2)", "add(1, 2)", True),
        ("add(9, 9), add(1, 2)", "add(1, 2)", False),
        ("multiply(2, 2)", "add(2, 2)", False),
        ("greater(1, 2)", "greater(2, 1)", False),
        ("add(2, 1), greater(#0, 3)", "add(1, 2), greater(#0, 3)", True),
        ("exp(1, 2), subtract(#0, 3)", "exp(1, 2), greater(#0, 3)", False),
        ("table_sum(a, none), add(1, #0)", "table_sum(a, none), add(#0, 1)", True),
        ("table_max(a, none)", "table_sum(a, none)", False),
        ("exp(2, 3)", "exp(3, 2)", False),
        ("exp(2, 3), exp(2, 4), multiply(#0, #1)", "add(3, 4), exp(2, #0)", True),
        ("exp(2, 4), exp(3, 4), divide(#0, #1)", "divide(2, 3), exp(#0, 4)", False),
        ("3", "add(3, 0)", False),
    ],
)
def test_equivalence(predicted, gold, same):
    assert same_program(parse(predicted), parse(gold)) == same


def test_agrees_with_sympy_on_every_two_step_program_over_three_numbers():
    operations = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
    symbols = {name: sympy.Symbol(f"x{name}") for name in "123"}
    programs = {}
    for (first, second), (a, b, c) in itertools.product(
        itertools.product(operations, repeat=2), itertools.permutations(symbols)
    ):
        inner = operations[first](symbols[a], symbols[b])
        programs[parse(f"{first}({a}, {b}), {second}(#0, {c})")] = sympy.simplify(operations[second](inner, symbols[c]))
        programs[parse(f"{first}({a}, {b}), {second}({c}, #0)")] = sympy.simplify(operations[second](symbols[c], inner))
    for one, other in itertools.combinations(programs, 2):
        assert same_program(one, other) == (programs[one] == programs[other]), (one, other)
