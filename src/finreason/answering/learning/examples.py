"""From lessons to the scenes and target drafts that the network trains on."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from finreason.answering.learning.lessons import Lesson
from finreason.answering.model.selector import Selector, fit_selector
from finreason.answering.programs.actions import Draft
from finreason.answering.programs.targets import targets
from finreason.answering.reading.scene import Scene
from finreason.answering.reading.stage import Stage
from finreason.data.evidence.selector import FOLDS, fold_of
from finreason.errors import InputError

# Batches are cut from this many at a time, sorted by length, which saves most of the padding.
SORTED_BATCHES = 24


class Example(NamedTuple):
    scene: Scene
    targets: list[Draft]  # empty where the scene does not hold the answer


def fit_selectors(lessons: Sequence[Lesson], seed: int) -> dict[int | None, Selector]:
    """By the fold of pages that each has not seen. The one under None has seen all."""
    labelled = [(fold_of(lesson.source), lesson.features, lesson.needed()) for lesson in lessons if lesson.gold]
    selectors = {}
    for unseen in (*range(FOLDS), None):
        chosen = [(features, needed) for fold, features, needed in labelled if fold != unseen]
        if not any(any(needed) for _, needed in chosen):
            raise InputError("too few train pages hold a gold operand to fit the selector out of fold; add data")
        selectors[unseen] = fit_selector([item[0] for item in chosen], [item[1] for item in chosen], seed)
    return selectors


def scene_of(lesson: Lesson, selector: Selector, stage: Stage) -> Scene:
    scores = selector.scores(lesson.features)
    bare_number = lesson.source.dataset == "convfinqa"
    return stage.scene(lesson.page, lesson.question, lesson.history, lesson.features, scores, bare_number)


def examples_of(lessons: Sequence[Lesson], selectors: dict[int | None, Selector], stage: Stage) -> list[Example]:
    """Out of fold, or training would see cleaner excerpts than testing does."""
    examples = []
    for lesson in lessons:
        scene = scene_of(lesson, selectors[fold_of(lesson.source)], stage)
        examples.append(Example(scene, targets(lesson.gold, scene.choices) if lesson.gold else []))
    return examples


def batches(examples: Sequence[Example], size: int, seed: int) -> Iterator[list[Example]]:
    """Epoch after epoch."""
    chance = random.Random(seed)
    while True:
        order = chance.sample(examples, len(examples))
        for start in range(0, len(order), size * SORTED_BATCHES):
            alike = sorted(order[start : start + size * SORTED_BATCHES], key=lambda example: len(example.scene.ids))
            cut = [alike[at : at + size] for at in range(0, len(alike), size)]
            yield from chance.sample(cut, len(cut))
