"""A trained `best` model at work on one turn."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from transformers import AutoTokenizer

from finreason.answering.model.network import Network
from finreason.answering.model.search import Guess, search
from finreason.answering.model.selector import Selector
from finreason.answering.programs.terms import Turn
from finreason.answering.reading.features import fact_features, question_features
from finreason.answering.reading.page import Page
from finreason.answering.reading.scene import EARLIER_TURNS
from finreason.answering.reading.stage import Stage
from finreason.answering.settings import Design
from finreason.modeling.pretrained import load_pretrained


class Attempt(NamedTuple):
    guesses: list[Guess]
    answerable: float  # log-odds that the report holds the answer
    shown: list[int]  # the facts that the encoder read


class Answerer:
    def __init__(self, design: Design, selector: Selector, network: Network) -> None:
        self.design, self.selector, self.network = design, selector, network
        self.stage = Stage(load_pretrained(AutoTokenizer, design.encoder), design)

    @torch.inference_mode()
    def attempt(self, page: Page, question: str, history: Sequence[Turn], *, bare_number: bool) -> Attempt:
        """`question` is in normal form."""
        history = history[-EARLIER_TURNS:]
        matches = question_features(page, [*(turn.question for turn in history), question])[-1]
        features = fact_features(page, matches, history)
        scene = self.stage.scene(page, question, history, features, self.selector.scores(features), bare_number)
        reading = self.network.read([scene])
        guesses = search(self.network, reading, scene.choices, self.design.beam)
        return Attempt(guesses, float(reading.answerable), scene.facts)
