"""Everything that `best` trains on."""

from collections.abc import Sequence

from finreason.answering.learning.invented import invented
from finreason.answering.learning.lessons import Lesson, lessons_of, spoiled
from finreason.answering.settings import Course, Part
from finreason.data.records import Conversation
from finreason.errors import InputError


def syllabus(train: Sequence[Conversation], course: Course, without: Part | None, seed: int) -> list[Lesson]:
    if without == "finqa_questions":
        train = [conversation for conversation in train if conversation.dataset != "finqa"]
    if not train:
        raise InputError("there is no train record left to learn from")
    real = [lesson for conversation in train for lesson in lessons_of(conversation)]
    wanted = 0 if without == "invented_questions" else round(course.invented_share * len(real))
    made_up = [lesson for conversation in invented(train, wanted, seed) for lesson in lessons_of(conversation)]
    # A plain question shows more clearly that its answer is missing, so more of those are spoiled.
    share = course.unanswerable_share
    return [*real, *made_up, *spoiled(real, share, seed), *spoiled(made_up, 4 * share, seed)]
