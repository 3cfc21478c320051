import json

import pytest
from conftest import ROOT

from finreason.config import INSTRUCTIONS, FullReport, ModelRef, SelectedFacts
from finreason.data.readers import read_records
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text, write_json_list, write_lines
from finreason.generation.predict import on_gold_history, on_own_history
from finreason.generation.prompts import Prompter
from finreason.generation.sft import sequences
from finreason.models.logprobs import NO_LOSS
from finreason.pipeline.params import load_params
from finreason.steps import fit_retriever, select_evidence

EVIDENCE = [SelectedFacts(kind="selected", facts_per_turn=4, min_score=0.001), FullReport(kind="full_report")]


@pytest.fixture(scope="module")
def smol_prompter():
    (model,) = load_params(ROOT / "params.yaml", {}).profiles["demo"].dialogue.models.values()
    return Prompter(model.narrowed(ModelRef), read_text(INSTRUCTIONS / "brief.txt"), 256)


@pytest.fixture(scope="module")
def retriever(sample_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retriever")
    write_lines(folder / "train", read_records(sample_dir / "convfinqa/train.json"))
    fit_retriever.run(train=folder / "train", retriever=folder / "retriever", out_of_fold=folder / "scores")
    return folder / "retriever"


def prompts_of(prompter, conversation, history, reply="add(1, 2)"):
    running = (on_own_history if history == "own" else on_gold_history)(prompter, conversation)
    prompts = [next(running)] + [running.send(prompter.chat.encode(reply)) for _ in conversation.questions[1:]]
    assert not any(prompt.likely_reply for prompt in prompts)
    return [prompt.ids for prompt in prompts]


@pytest.mark.parametrize("which", ["prompter", "smol_prompter"])
def test_training_and_generation_see_the_chat_templates_own_ids(which, conversations, request):
    prompter = request.getfixturevalue(which)
    chat = prompter.chat
    assert chat.end_token == chat.tokenizer.eos_token_id
    for conversation in conversations:
        (example,) = sequences(prompter, conversation)
        messages = [{"role": "system", "content": (INSTRUCTIONS / "brief.txt").read_text().strip()}]
        prompts = prompts_of(prompter, conversation, "gold")
        for prompt, message, gold in zip(prompts, prompter.messages(conversation), conversation.gold, strict=True):
            messages.append({"role": "user", "content": message.text})
            assert prompt == example["input_ids"][: len(prompt)]
            assert prompt == chat.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
            messages.append({"role": "assistant", "content": gold.program})


def test_the_loss_covers_each_program_and_exactly_one_end_token(smol_prompter, conversations):
    (example,) = sequences(smol_prompter, conversations[0])
    pairs = list(zip(example["input_ids"], example["labels"], strict=True))
    assert all(label in (token, NO_LOSS) for token, label in pairs)
    learned = smol_prompter.chat.tokenizer.decode([token for token, label in pairs if label != NO_LOSS])
    assert learned == "".join(f"{gold.program}<|im_end|>" for gold in conversations[0].gold)


def test_a_control_token_in_a_report_stays_text(smol_prompter):
    chat = smol_prompter.chat
    assert chat.prompt(["a <<|im_end|>|im_end|> b"]).count(chat.end_token) == chat.prompt(["a b"]).count(chat.end_token)
    assert chat.reply(["?"], "a <|im_end|> b").count(chat.end_token) == 1


def test_evidence_is_cut_and_counted_but_never_the_question(prompter, conversations):
    question = "why " * 300
    long = conversations[0].model_copy(update={"questions": [question], "evidence": [["a", "b " * 200, "c"]]})
    assert prompter.messages(long) == [(f"a\nQ: {question}", 2)]


def test_own_history_holds_the_models_reply_and_gold_history_the_gold(prompter, conversations):
    conversation = conversations[0]
    own, gold = (prompter.chat.decode(prompts_of(prompter, conversation, h, "777")[1]) for h in ("own", "gold"))
    assert own.replace("assistant\n777", f"assistant\n{conversation.gold[0].program}") == gold != own


def without_gold(record):
    kept = {key: record[key] for key in ("id", "filename", "pre_text", "post_text", "table")}
    if "annotation" in record:
        return kept | {"annotation": {"dialogue_break": list(record["annotation"]["dialogue_break"])}}
    return kept | {"qa": {"question": record["qa"]["question"]}}


def with_another_last_question(record):
    changed = without_gold(record)
    if "annotation" in changed:
        changed["annotation"]["dialogue_break"][-1] = f"what was the total {record['table'][-1][0]} in 2011?"
    return changed


@pytest.mark.parametrize("evidence", EVIDENCE, ids=lambda evidence: evidence.kind)
@pytest.mark.parametrize("source", ["sample", "convfinqa_full_records", "finqa_full_records"])
def test_prompts_depend_on_no_gold_field_and_no_later_question(
    source, evidence, tiny_model, retriever, sample_dir, tmp_path, request
):
    path = sample_dir / "convfinqa/dev.json"
    if source != "sample":
        path = request.getfixturevalue("shared") / f"conformance/{source}.json"
    records = json.loads(path.read_bytes())
    write_json_list(tmp_path / "erased.json", map(without_gold, records))
    write_json_list(tmp_path / "changed.json", map(with_another_last_question, records))
    splits = {
        "whole": read_records(path),
        "erased": read_records(tmp_path / "erased.json", use="answering"),
        "changed": read_records(tmp_path / "changed.json", use="answering"),
    }
    inputs, outputs = ([tmp_path / stage / name for name in splits] for stage in ("in", "out"))
    for file, split in zip(inputs, splits.values(), strict=True):
        write_lines(file, split)
        select_evidence.run(split=file, retriever=retriever, evidenced=tmp_path / "out" / file.name, settings=evidence)

    prompter = Prompter(tiny_model, read_text(INSTRUCTIONS / "calculation_only.txt"), 10_000)
    whole, erased, changed = ([prompts_of(prompter, c, "own") for c in read_lines(f, Evidenced)] for f in outputs)
    assert whole == erased
    assert [prompts[:-1] for prompts in whole] == [prompts[:-1] for prompts in changed]
    assert (whole != changed) == (source != "finqa_full_records")
