from collections import Counter
from random import Random

import pytest
import torch
from conftest import FLOAT32

from finreason.config import Decoding
from finreason.generation import sampling
from finreason.generation.predict import converse, on_gold_history
from finreason.models.loading import load_to_decode


def test_a_departure_is_as_likely_as_sampling_it_among_the_replies_that_are_not_gold():
    probabilities, draw = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.9, 0.0]]), Random(0)
    counts = Counter(tuple(sampling.departure(probabilities.log(), [0, 1], draw)) for _ in range(4000))
    not_gold = 1 - 0.5 * 0.9
    expected = {(1,): 0.3 / not_gold, (2,): 0.2 / not_gold, (0, 0): 0.5 * 0.1 / not_gold}
    assert {reply: count / 4000 for reply, count in counts.items()} == pytest.approx(expected, abs=0.02)


def test_a_model_that_is_sure_of_gold_still_departs():
    sure = torch.tensor([[0.0, -200, -300], [-400, 0, -400]])
    assert sampling.departure(sure, [0, 1], Random(0)) == [1]


@pytest.fixture
def replies(tiny_model, prompter, conversations, tmp_path_factory):
    policy, decoding = load_to_decode(tiny_model, FLOAT32, None), Decoding(max_new_tokens=4, batch_size=2)

    def of(seed):
        script = on_gold_history if seed is None else sampling.sampler(policy, seed)
        found = converse(policy, prompter, conversations[:3], script, decoding, tmp_path_factory.mktemp("replies"))
        return [reply for own in found for reply in own]

    return of


def test_every_turn_gets_a_sample_that_its_seed_decides(replies):
    assert [reply.id for reply in replies(0)] == [reply.id for reply in replies(None)]
    assert replies(0) == replies(0) != replies(1)


def test_a_sample_that_departs_by_ending_is_not_continued(replies, prompter, monkeypatch):
    monkeypatch.setattr(sampling, "departure", lambda _, gold, draw: [gold[0], prompter.chat.end_token])
    assert {reply.tokens for reply in replies(0)} == {1}
