"""Questions beyond a split's own, which show whether the model knows when a report holds no answer."""

from collections.abc import Iterator, Sequence

from finreason.answering.answerer import Answerer
from finreason.answering.learning.invented import invented
from finreason.answering.learning.lessons import Lesson, lessons_of, spoiled
from finreason.answering.signals import Kind, Probe
from finreason.answering.thread import Thread
from finreason.data.records import Conversation

SHARE = 0.15
SEED = 0


def probes(answerer: Answerer, conversations: Sequence[Conversation]) -> Iterator[Probe]:
    """Each on gold history."""
    asked = [lesson for conversation in conversations for lesson in lessons_of(conversation)]
    made_up = [lesson for c in invented(conversations, round(SHARE * len(asked)), SEED) for lesson in lessons_of(c)]
    kinds: dict[Kind, list[Lesson]] = {
        "spoiled": spoiled(asked, SHARE, SEED),
        "invented": made_up,
        "invented_spoiled": spoiled(made_up, 1, SEED),
    }
    for kind, lessons in kinds.items():
        for index, lesson in enumerate(lessons):
            outcome = Thread(answerer, lesson.page, lesson.history).ask(lesson.question)
            right = lesson.gold is not None and outcome.term.result == lesson.gold.result
            yield Probe(id=f"{kind}-{index}", kind=kind, right=right, signals=outcome.signals)
