"""The traps in TRL and PEFT that would give a wrong result without an error."""

import json
import math
import os
import subprocess
import sys
from itertools import batched, islice

import pytest
import torch
from conftest import FLOAT32
from datasets import Dataset
from safetensors.torch import load_file
from transformers import TrainerCallback
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from finreason.config import Lora, Objective, Precision, TrainConfig
from finreason.generation.dpo import dpo_trainer, in_training_order, preference
from finreason.generation.prompts import Pair
from finreason.generation.sft import sft_trainer
from finreason.models import checkpoint
from finreason.models.divergence import DivergenceGuard
from finreason.models.loading import load_to_decode, load_to_train_on, load_with_new_adapter
from finreason.models.trainer import train_and_save, trainer_arguments

LORA = Lora(rank=4, alpha=8, dropout=0.1)


def arguments(folder, steps=1, precision=FLOAT32):
    config = TrainConfig(learning_rate=1e-2, final_rate_share=0.2, warmup_steps=0, steps=steps, batch_size=2)
    return trainer_arguments(config, precision, seed=0, checkpoints=folder / "checkpoints")


def finish(trainer, folder):
    train_and_save(trainer, folder / "adapter", folder / "curve.jsonl")
    curve = [json.loads(line) for line in (folder / "curve.jsonl").read_text().splitlines()]
    return load_file(folder / "adapter/adapter_model.safetensors"), curve


@pytest.fixture(scope="module")
def sft(tiny_model, prompter, conversations, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sft")
    policy = load_with_new_adapter(tiny_model, FLOAT32, LORA, seed=0)
    finish(sft_trainer(policy, prompter, conversations, arguments(folder, steps=20)), folder)
    return folder


@pytest.fixture
def make_trainer(tiny_model, prompter, conversations, sft):
    def make(method, folder, steps=1, preferences=None, precision=FLOAT32, **changes):
        if method == "sft":
            policy = load_with_new_adapter(tiny_model, precision, LORA, seed=0)
            return sft_trainer(policy, prompter, conversations, arguments(folder, steps, precision) | changes)
        preferences = preferences or [
            preference(prompter, c, Pair(conversation=c.id, turn=1, rejected="add(1, 2)")) for c in conversations
        ]
        loss = Objective(name=method, beta=0.1, length_alpha=0.01 if method == "ldpo" else 0)
        policy = load_to_train_on(tiny_model, precision, sft / "adapter")
        return dpo_trainer(policy, prompter, preferences, loss, arguments(folder, steps, precision) | changes)

    return make


def log_probability(model, prompt, reply):
    logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(reply)), reply].sum().item()


def test_sft_learns_and_its_rate_ends_near_the_floor(sft):
    curve = [json.loads(line) for line in (sft / "curve.jsonl").read_text().splitlines()]
    assert curve[-1]["loss"] < curve[0]["loss"] - 0.5
    assert curve[-1]["learning_rate"] == pytest.approx(2e-3, rel=0.05)


def test_the_labelled_head_gives_the_loss_and_gradients_of_stock_trl(make_trainer, tiny_model, tmp_path):
    ours = make_trainer("sft", tmp_path)
    stock = SFTTrainer(
        load_with_new_adapter(tiny_model, FLOAT32, LORA, seed=0),
        SFTConfig(**arguments(tmp_path), max_length=None),
        train_dataset=Dataset.from_list([row for rows in ours.train_dataset["rows"] for row in rows]),
        processing_class=ours.processing_class,
    )
    results = []
    for trainer in (ours, stock):
        batch = trainer.data_collator([trainer.train_dataset[0], trainer.train_dataset[1]])
        loss = trainer.compute_loss(trainer.model.eval(), batch)
        loss.backward()
        results.append([loss, *(weight.grad for weight in trainer.model.parameters() if weight.requires_grad)])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("method", ["sft", "dpo", "ldpo"])
def test_one_step_changes_the_lora_weights(make_trainer, method, tmp_path):
    trainer = make_trainer(method, tmp_path)
    before = {name: weight.clone() for name, weight in trainer.model.named_parameters()}
    trainer.train_or_resume()
    changed = {name for name, weight in trainer.model.named_parameters() if not torch.equal(weight, before[name])}
    assert changed >= {name for name in before if "lora_B.default" in name} != set()
    assert all("lora" in name and ".ref." not in name for name in changed)


def test_the_dpo_reference_is_the_starting_policy_and_not_the_base(make_trainer, tiny_model, sft, tmp_path):
    row = make_trainer("dpo", tmp_path).train_dataset[0]
    start, base = (load_to_decode(tiny_model, FLOAT32, adapter) for adapter in (sft / "adapter", None))
    for side in ("chosen", "rejected"):
        reference, reply = row[f"ref_{side}_logps"], row[f"{side}_ids"]
        assert reference == pytest.approx(log_probability(start, row["prompt_ids"], reply), abs=1e-3)
        assert reference != pytest.approx(log_probability(base, row["prompt_ids"], reply), abs=0.1)


def test_the_saved_dpo_adapter_is_the_trained_policy_alone(make_trainer, sft, tmp_path):
    weights, curve = finish(make_trainer("dpo", tmp_path, steps=8), tmp_path)
    start = load_file(sft / "adapter/adapter_model.safetensors")
    assert weights.keys() == start.keys()
    assert not any(torch.equal(weights[name], start[name]) for name in start)
    assert curve[-1]["margin"] > 0
    assert {path.suffix for path in (tmp_path / "adapter").iterdir()} <= {".json", ".md", ".safetensors"}


def test_dpo_gives_the_loss_and_gradients_of_stock_trl(
    make_trainer, tiny_model, prompter, conversations, sft, tmp_path
):
    first, second = [conversation for conversation in conversations if len(conversation.gold) > 2][:2]
    turns = [(first, 0), (first, 1), (first, 2), (second, 1)]
    pairs = [preference(prompter, c, Pair(conversation=c.id, turn=turn, rejected="add(1, 2)")) for c, turn in turns]
    trainer = make_trainer("dpo", tmp_path, steps=2, preferences=pairs)
    rows = [row | {"ref_chosen_logps": row["ref_chosen_logps"] + 3} for row in trainer.train_dataset]
    weights, passes = [weight for weight in trainer.model.parameters() if weight.requires_grad], []
    trainer.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: passes.append(ids[0].numel()))
    trainer.current_gradient_accumulation_steps, trainer._guard = 1, DivergenceGuard(weights)
    ours = [trainer.training_step(trainer.model, trainer.data_collator(rows)), *(weight.grad for weight in weights)]
    # No prompt is read twice.
    longest = {row["conversation"]: len(row["prompt_ids"]) for row in sorted(rows, key=lambda r: len(r["prompt_ids"]))}
    assert len(passes) == 2
    assert sum(passes) < sum(longest.values()) + sum(len(row["chosen_ids"] + row["rejected_ids"]) for row in rows)

    stock = DPOTrainer(
        load_to_train_on(tiny_model, FLOAT32, sft / "adapter"),
        args=DPOConfig(**arguments(tmp_path), max_length=None),
        train_dataset=Dataset.from_list([{"prompt": "a", "chosen": "b", "rejected": "c"}]),
        processing_class=trainer.processing_class,
    )
    stock.precompute_ref_logps = True
    loss = stock.compute_loss(stock.model.train(), stock.data_collator(rows))
    expected = [loss, *torch.autograd.grad(loss, [w for w in stock.model.parameters() if w.requires_grad])]
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("batch_size", [1, 3, 4, 20])
def test_each_round_takes_every_pair_once_and_a_batch_holds_few_conversations(batch_size):
    pairs = [{"conversation": str(number // 4), "number": number} for number in range(40)]
    order = list(islice(in_training_order(pairs, batch_size, seed=0), 120))
    rounds = [[pair["number"] for pair in order[start : start + 40]] for start in (0, 40, 80)]
    assert all(sorted(numbers) == list(range(40)) for numbers in rounds)
    assert rounds[0] != rounds[1]
    for batch in batched(order, batch_size, strict=True):
        assert len({pair["conversation"] for pair in batch}) <= math.ceil(batch_size / 4) + 1


def test_a_new_objective_is_one_function(make_trainer, tmp_path, monkeypatch):
    def ipo(pairs, settings):
        return (pairs.margins - 1 / (2 * settings.beta)) ** 2

    monkeypatch.setattr("finreason.generation.objectives.ipo", ipo, raising=False)
    _, curve = finish(make_trainer("ipo", tmp_path), tmp_path)
    assert curve[0]["loss"] == pytest.approx(25, abs=1e-2)


@pytest.mark.parametrize(
    ("method", "chosen", "rejected", "expected"),
    [("dpo", 3, 13, math.log(2)), ("ldpo", 5, 5, 0.6931), ("ldpo", 3, 13, 0.7444), ("ldpo", 13, 3, 0.6444)],
)
def test_the_first_loss(make_trainer, tmp_path, method, chosen, rejected, expected):
    pair = {"conversation": "c", "prompt_ids": [4, 5, 6], "chosen_ids": [7] * chosen, "rejected_ids": [8] * rejected}
    _, curve = finish(make_trainer(method, tmp_path, preferences=[pair, pair]), tmp_path)
    assert curve[0]["loss"] == pytest.approx(expected, abs=1e-4)


def test_sequences_past_1024_tokens_are_neither_cut_nor_dropped(
    make_trainer, tiny_model, prompter, conversations, tmp_path
):
    pair = {"conversation": "c", "prompt_ids": [4] * 1100, "chosen_ids": [7, 1], "rejected_ids": [8, 1]}
    dpo = make_trainer("dpo", tmp_path, preferences=[pair])
    assert dpo.data_collator([dpo.train_dataset[0]])[0]["input_ids"][:, -2:].tolist() == [[7, 1], [8, 1]]

    wordy = conversations[0].model_copy(update={"questions": ["why " * 600] * len(conversations[0].questions)})
    sft = sft_trainer(load_with_new_adapter(tiny_model, FLOAT32, LORA, 0), prompter, [wordy], arguments(tmp_path))
    (ids,) = sft.data_collator(list(sft.train_dataset))["input_ids"].tolist()
    last_reply = prompter.chat.reply(["?"], wordy.gold[-1].program)
    assert len(ids) > 1024
    assert ids[-len(last_reply) :] == last_reply


@pytest.mark.parametrize("method", ["sft", "dpo"])
def test_cpu_training_is_float32_without_recomputation_or_reporting(make_trainer, method, tmp_path):
    trainer = make_trainer(method, tmp_path)
    assert not (trainer.args.bf16 or trainer.args.activation_checkpointing or trainer.args.report_to)
    assert {weight.dtype for weight in trainer.model.parameters()} == {torch.float32}


@pytest.mark.parametrize("method", ["sft", "dpo"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_recomputing_activations_as_on_a_gpu_gives_the_same_adapter(make_trainer, method, dtype, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "LORA", Lora(rank=4, alpha=8, dropout=0))
    precision, weights = FLOAT32.model_copy(update={"dtype": dtype}), []
    for recomputes in (False, True):
        trainer = make_trainer(method, tmp_path, steps=2, precision=precision, activation_checkpointing=recomputes)
        weights.append(finish(trainer, tmp_path)[0])
    assert {weight.dtype for weight in weights[0].values()} == {torch.float32}
    assert {moment["exp_avg"].dtype for moment in trainer.optimizer.state.values()} == {torch.float32}
    torch.testing.assert_close(*weights)


def test_usage_reporting_is_off():
    check = (
        "import finreason, datasets.config, dvc.analytics, huggingface_hub.constants as hub;"
        "print(hub.HF_HUB_DISABLE_TELEMETRY, datasets.config.HF_UPDATE_DOWNLOAD_COUNTS, dvc.analytics.is_enabled())"
    )
    bare = {"PATH": os.environ["PATH"]}
    assert subprocess.check_output([sys.executable, "-c", check], env=bare, text=True) == "True False False\n"


def test_no_kernel_is_fetched_or_warned_of():
    check = "import finreason, socket, os; socket.getaddrinfo = lambda *_, **__: os._exit(1); import bitsandbytes;"
    check += "import transformers.utils as u; assert not u.import_utils.is_env_variable_true('USE_HUB_KERNELS', 'YES')"
    result = subprocess.run([sys.executable, "-c", check], env={"PATH": os.environ["PATH"]}, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


class Crash(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_begin(self, args, state, control, **_):
        if state.global_step == self.step:
            raise KeyboardInterrupt


@pytest.mark.parametrize("crash_at", [4, 5])
@pytest.mark.parametrize("method", ["sft", "ldpo"])
def test_a_resumed_run_equals_an_unbroken_one(make_trainer, method, crash_at, tmp_path, monkeypatch, capsys):
    unbroken, _ = finish(make_trainer(method, tmp_path / "unbroken", steps=10), tmp_path / "unbroken")
    monkeypatch.setattr(checkpoint, "CHECKPOINT_SECONDS", 0)
    broken = make_trainer(method, tmp_path, steps=10)
    broken.add_callback(Crash(crash_at))
    with pytest.raises(KeyboardInterrupt):
        broken.train_or_resume()
    assert {path.suffix for path in (tmp_path / "checkpoints").glob("*/*")} == {".json", ".safetensors"}

    resumed, curve = finish(make_trainer(method, tmp_path, steps=10), tmp_path)
    assert f"Resuming from step-{crash_at:09}" in capsys.readouterr().out
    assert [point["step"] for point in curve] == list(range(1, 11))
    torch.testing.assert_close(resumed, unbroken)


@pytest.mark.filterwarnings("error:.*autograd kernel was not registered")
@pytest.mark.parametrize("method", ["sft", "dpo"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_nf4_weights_train_a_float32_adapter_and_load(make_trainer, tiny_model, method, dtype, tmp_path):
    nf4 = Precision(device="cpu", dtype=dtype, quantisation="nf4")
    weights, _ = finish(make_trainer(method, tmp_path, precision=nf4), tmp_path)
    assert {weight.dtype for weight in weights.values()} == {torch.float32}
    trained, base = (load_to_decode(tiny_model, nf4, adapter) for adapter in (tmp_path / "adapter", None))
    assert any(weight.dtype == torch.uint8 for weight in trained.parameters())
    assert abs(log_probability(trained, [4, 5], [6, 7]) - log_probability(base, [4, 5], [6, 7])) > 1e-3
