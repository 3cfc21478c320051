import pytest
from reports import last_answer

from finreason.answering.expression import items_in
from finreason.answering.glossary import Glossary
from finreason.answering.grammar import parse_formula
from finreason.api import InputError, Model

REPORT = "Item,2024,2023\nUmsatz,900,800\nNet income,90,20\nTotal equity,500,400\nHeadcount,45,40\n"
OWN = """name,kind,also_called,definition
revenue,,Umsatz,
return on equity,,,net income / total equity
productivity,ratio,output per head,revenue / employees
"""


def test_shipped_definitions_name_entries_but_for_two_plain_words():
    concepts = Glossary().concepts
    named = {
        item.text for own in concepts.values() for text in own.definitions for item in items_in(parse_formula(text))
    }
    assert {name for name in named if name.lower() not in concepts} == {"days", "marketing"}
    assert sum(own.is_measure for own in concepts.values()) >= 40


@pytest.mark.parametrize(
    "own", [OWN, OWN.replace(",", ";"), OWN.upper(), OWN.encode("utf-8-sig"), OWN.encode("utf-16")]
)
def test_a_users_glossary_adds_synonyms_and_measures_and_replaces_definitions(saved, own):
    model, report = Model(glossaries=[saved(own, "own.csv")]), saved(REPORT)
    questions = [f"What was {name} in 2024?" for name in ("sales", "ROE", "output per head")]
    assert [last_answer(report, question, model).value for question in questions] == [900, 0.18, 20]
    assert [last_answer(report, question).value for question in questions] == [None, 0.2, None]


def test_definitions_that_name_each_other_end(saved):
    model = Model(glossaries=[saved("name,definition\nfoo,bar + 1\nbar,foo + 1\n", "own.csv")])
    assert last_answer(saved(REPORT), "What was foo in 2024?", model).value is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,kind\nfoo,big\n", "line 2: kind"),
        ("name,formula\nfoo,1\n", "line 2: formula"),
        ("name,definition\nfoo,revenue, net\n", "line 2: a cell without a column"),
        ("name,definition\nfoo,(revenue / cash\n", "line 2: definition"),
        ("name,definition\nfoo,revenue /\n", "line 2: definition"),
    ],
)
def test_a_fault_in_a_glossary_names_its_line(saved, content, cause):
    with pytest.raises(InputError, match=rf"own\.csv: {cause}"):
        Model(glossaries=[saved(content, "own.csv")]).open(saved(REPORT))
