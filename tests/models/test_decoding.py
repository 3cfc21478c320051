import random

import pytest
import torch
from conftest import FLOAT32
from transformers import AutoModelForCausalLM

from finreason.config import Decoding, Lora, Precision
from finreason.models import packed
from finreason.models.generate import Prompt, decode
from finreason.models.loading import load_to_decode, load_with_new_adapter

MAX_NEW_TOKENS = 9


def chat(seed, rewrites_history=False):
    draw = random.Random(seed)
    ids, replies = [5, 6, 7, 8], []
    for _ in range(draw.randint(1, 4)):
        ids = ids + draw.choices(range(2, 500), k=draw.randint(1, 90))
        replies.append((yield Prompt(ids)))
        ids = ids + ([*replies[-1][:2], 3] if rewrites_history else replies[-1])
    return replies


def with_stock_generate(model, script, end_token):
    try:
        prompt = next(script).ids
        while True:
            output = model.generate(
                torch.tensor([prompt]),
                attention_mask=torch.ones(1, len(prompt)),
                do_sample=False,
                max_new_tokens=MAX_NEW_TOKENS,
                eos_token_id=end_token,
            )
            prompt = script.send([token for token in output[0, len(prompt) :].tolist() if token != end_token]).ids
    except StopIteration as stop:
        return stop.value


@pytest.fixture(params=["chat by chat", "in batches"])
def attention(request, monkeypatch):
    """As on a CPU, and as on a GPU."""
    monkeypatch.setattr(packed, "batches_attention", lambda _: request.param == "in batches")


@pytest.mark.usefixtures("attention")
@pytest.mark.parametrize("batch_size", [1, 3, 20])
@pytest.mark.parametrize("rewrites_history", [False, True])
def test_batched_decoding_equals_stock_generate(tiny_model, batch_size, rewrites_history):
    stock = AutoModelForCausalLM.from_pretrained(tiny_model.id, dtype=torch.float32)
    # A token that the model does emit, so that replies end at different times.
    end_token = with_stock_generate(stock, chat(0), 1)[0][3]
    expected = [with_stock_generate(stock, chat(seed, rewrites_history), end_token) for seed in range(8)]
    assert len({len(reply) for replies in expected for reply in replies}) > 1

    model = load_to_decode(tiny_model, FLOAT32, None)
    scripts = (chat(seed, rewrites_history) for seed in range(8))
    settings = Decoding(max_new_tokens=MAX_NEW_TOKENS, batch_size=batch_size)
    assert packed.suits_packing(model)
    assert list(decode(model, scripts, end_token, settings)) == expected


@pytest.mark.usefixtures("attention")
@pytest.mark.parametrize("right", range(MAX_NEW_TOKENS + 1))
def test_a_guess_saves_the_passes_for_its_right_tokens_and_changes_no_reply(tiny_model, right):
    def turn(guess):
        return (yield Prompt(list(range(10, 50)), guess))

    model, settings = load_to_decode(tiny_model, FLOAT32, None), Decoding(max_new_tokens=MAX_NEW_TOKENS, batch_size=1)
    expected = with_stock_generate(
        AutoModelForCausalLM.from_pretrained(tiny_model.id, dtype=torch.float32), turn([]), 1
    )
    assert (next(decode(model, [turn([])], 1, settings)), len(expected)) == (expected, MAX_NEW_TOKENS)
    passes = []
    model.register_forward_hook(lambda *_: passes.append(1))
    assert next(decode(model, [turn([*expected[:right], 2, 2, 1, 2])], 1, settings)) == expected
    assert len(passes) <= max(1, MAX_NEW_TOKENS - right)


def test_an_unmerged_adapter_on_nf4_weights_decodes_as_stock_generate(tiny_model, tmp_path):
    nf4 = Precision(device="cpu", dtype="float32", quantisation="nf4")
    load_with_new_adapter(tiny_model, nf4, Lora(rank=2, alpha=2, dropout=0), 0).save_pretrained(tmp_path)
    model = load_to_decode(tiny_model, nf4, tmp_path)
    expected = [with_stock_generate(model, chat(seed), 1) for seed in range(2)]
    assert (
        list(decode(model, map(chat, range(2)), 1, Decoding(max_new_tokens=MAX_NEW_TOKENS, batch_size=2))) == expected
    )


def test_decoding_stops_when_the_reader_does(tiny_model):
    seeds = iter(range(1000))
    model = load_to_decode(tiny_model, FLOAT32, None)
    next(decode(model, map(chat, seeds), 1, Decoding(max_new_tokens=3, batch_size=2)))
    assert next(seeds) < 10


def test_no_scripts_give_no_results(tiny_model):
    model = load_to_decode(tiny_model, FLOAT32, None)
    assert list(decode(model, [], 1, Decoding(max_new_tokens=3, batch_size=2))) == []
