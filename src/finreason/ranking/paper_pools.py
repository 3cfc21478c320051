"""Pools as Kim et al.'s code makes them: gold, four similar candidates and three corrupted ones.

An answer is text. A distractor may have gold's value in another spelling, or be an exact copy of gold.
"""

import re
from random import Random

from finreason.data.schema import Conversation
from finreason.program.execute import write_value
from finreason.ranking.data import POOL_SIZE, Candidate, Pool

SIMILAR = 4
MOVED_SHARE = 0.75
LEAST_MOVE, MOST_MOVE = 0.05, 0.15
JUNK = ("N/A", "Error", "", "approximately {}")

_NUMBER = re.compile(r"-?(?:\d[\d,]*(?:\.\d*)?|\.\d+)")


def gold_text(question: Conversation) -> str:
    return question.written_answer or write_value(question.gold[0].answer)


def paper_pool(question: Conversation, seed: int) -> Pool:
    """Unlike the authors', it has gold at a random slot."""
    draw = Random(f"{seed}:paper:{question.id}")
    gold = _candidate(question.gold[0].program, gold_text(question))
    candidates = [_candidate(gold.program, _similar(gold, draw)) for _ in range(SIMILAR)]
    candidates += [_candidate(*_corrupted(gold, draw)) for _ in range(POOL_SIZE - 1 - SIMILAR)]
    draw.shuffle(candidates)
    candidates.insert(slot := draw.randrange(POOL_SIZE), gold)
    return Pool(id=question.id, candidates=candidates, gold=slot)


def _candidate(program: str, text: str) -> Candidate:
    number = _NUMBER.search(text)
    return Candidate(program=program, value=float(number[0].replace(",", "")) if number else text, text=text)


def _similar(gold: Candidate, draw: Random) -> str:
    text = str(gold.text)
    if draw.random() < MOVED_SHARE and not isinstance(gold.value, str):
        moved = gold.value * (1 + draw.choice((-1, 1)) * draw.uniform(LEAST_MOVE, MOST_MOVE))
        return f"{moved:.2f}" if "." in text else str(round(moved))
    spellings = [
        text.replace("$", "").strip() if "$" in text else f"${text}",
        text.replace("%", "") if "%" in text else f"{text}%",
    ]
    if _NUMBER.fullmatch(text):
        # Below a thousand, this gives gold again.
        grouped = re.sub(r"(?<![\d.])\d{4,}", lambda digits: f"{int(digits[0]):,}", text)
        spellings.append(text.replace(",", "") if "," in text else grouped)
    return draw.choice(spellings)


def _corrupted(gold: Candidate, draw: Random) -> tuple[str, str]:
    words = gold.program.split()
    return draw.choice(
        [
            (gold.program, str(draw.randint(1, 10_000))),
            (gold.program, draw.choice(JUNK).format(gold.text)),
            ("", str(draw.randint(1, 100_000))),
            (" ".join(draw.sample(words, len(words))), "incomplete"),
        ]
    )
