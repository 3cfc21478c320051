from functools import partial

import pytest
from conftest import FLOAT32

from finreason.config import INSTRUCTIONS, Decoding, Lora
from finreason.data.schema import Conversation, Gold, Report
from finreason.files import read_lines, write_lines
from finreason.generation.mining import failures
from finreason.generation.predict import converse, on_gold_history, on_own_history
from finreason.generation.prompts import Pair, Reply
from finreason.models.loading import load_to_decode, load_with_new_adapter
from finreason.steps import mine_failures

DECODING = Decoding(max_new_tokens=4, batch_size=2)


def test_only_replies_with_a_wrong_answer_are_failures():
    texts = ["add(2, 2)", "multiply(2, 2)", "4", "add(2, 3)", "four"]
    conversation = Conversation(
        id="c",
        dataset="convfinqa",
        report=Report(page="p", pre_text=[], table=[], post_text=[]),
        questions=["?"] * len(texts),
        gold=[Gold(program="add(2, 2)", answer=4)] * len(texts),
    )
    replies = [Reply(id="", text=text, tokens=1, evidence_lines_cut=0) for text in texts]
    assert [(pair.turn, pair.rejected) for pair in failures([conversation], [replies])] == [
        (3, "add(2, 3)"),
        (4, "four"),
    ]


@pytest.mark.parametrize("sampled", [False, True])
def test_mining_stops_once_it_has_its_pairs(tiny_model, conversations, tmp_path, sampled):
    write_lines(tmp_path / "train.jsonl", conversations * 20)
    load_with_new_adapter(tiny_model, FLOAT32, Lora(rank=2, alpha=2, dropout=0), 0).save_pretrained(tmp_path / "sft")
    mine_failures.run(
        train=tmp_path / "train.jsonl",
        instructions=INSTRUCTIONS / "brief.txt",
        adapter=tmp_path / "sft",
        pairs=tmp_path / "pairs.jsonl",
        model=tiny_model,
        precision=FLOAT32,
        max_evidence_tokens=50,
        decoding=DECODING,
        wanted=5,
        seed=0,
        after="sft",
        sampled=sampled,
        checkpoints=tmp_path,
    )
    assert len(read_lines(tmp_path / "pairs.jsonl", Pair)) == 5
    assert len((tmp_path / "replies.jsonl").read_text().splitlines()) <= 3


def test_interrupted_answering_keeps_whole_conversations_and_ends_the_same(
    tiny_model, prompter, conversations, tmp_path
):
    model = load_to_decode(tiny_model, FLOAT32, None)
    unbroken = list(converse(model, prompter, conversations, on_own_history, DECODING, tmp_path))
    journal = tmp_path / "replies.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[:3]) + lines[3][:20])

    # Were the first three decoded again, their replies would differ.
    altered = conversations[:3][::-1] + conversations[3:]
    assert list(converse(model, prompter, altered, on_own_history, DECODING, tmp_path)) == unbroken
    assert journal.read_bytes() == b"".join(lines)


def test_gold_history_takes_over_only_the_replies_to_the_same_prompts(tiny_model, prompter, conversations, tmp_path):
    model, conversation = load_to_decode(tiny_model, FLOAT32, None), max(conversations, key=lambda c: len(c.gold))

    def answer(folder, **options):
        script = partial(on_gold_history, **options)
        return next(converse(model, prompter, [conversation], script, DECODING, tmp_path / folder))

    names = [conversation.turn_id(turn) for turn in range(len(conversation.gold))]
    right = {
        n: Reply(id=n, text=g.program, tokens=1, evidence_lines_cut=0)
        for n, g in zip(names, conversation.gold, strict=True)
    }
    second_wrong = right | {names[1]: right[names[1]].model_copy(update={"text": "add(1, 1)"})}
    decoded = answer("plain")
    assert len(decoded) > 2
    assert answer("right", own=right) == list(right.values())
    assert answer("wrong", own=second_wrong) == list(second_wrong.values())[:2] + decoded[2:]
    assert answer("mining", mining=True) == decoded
