"""The families of the gpu profile, as tiny random models, through the real steps."""

import json
import math
from importlib import import_module

import pytest
import torch
from conftest import FLOAT32
from tiny import TEMPLATES, save_tiny_model
from trainings import learned, outputs, step_arguments

from finreason.config import INSTRUCTIONS, Decoding, Objective, Precision
from finreason.files import read_json, read_text
from finreason.generation.prompts import Prompter
from finreason.models.generate import Prompt, decode
from finreason.models.loading import load_to_decode
from finreason.ranking.data import read_pools
from finreason.ranking.inputs import PREFIX, Packer
from finreason.ranking.model import load_ranker
from finreason.steps import measure_on_pairs

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
PRECISION = [
    pytest.param(FLOAT32, id="float32"),
    pytest.param(Precision(device="cpu", dtype="float32", quantisation="nf4"), id="nf4"),
    pytest.param(Precision(device="cpu", dtype="bfloat16", quantisation="none"), id="bfloat16"),
    pytest.param(Precision(device="cuda", dtype="auto", quantisation="none"), id="cuda-auto", marks=needs_a_gpu),
    pytest.param(Precision(device="cuda", dtype="float32", quantisation="none"), id="cuda", marks=needs_a_gpu),
    pytest.param(Precision(device="cuda", dtype="bfloat16", quantisation="nf4"), id="cuda-qlora", marks=needs_a_gpu),
]
DECODING = Decoding(max_new_tokens=4, batch_size=2)


@pytest.fixture(scope="module", params=TEMPLATES)
def model(request, tmp_path_factory, sample_dir):
    return save_tiny_model(tmp_path_factory.mktemp(request.param), sample_dir / "convfinqa/train.json", request.param)


@pytest.fixture(params=PRECISION)
def precision(request):
    return request.param


@pytest.fixture
def train(model, precision, conversations, tmp_path):
    arguments = step_arguments(tmp_path, conversations, model, precision)

    def run(step, **changes):
        files = outputs(tmp_path, step) | {"checkpoints": tmp_path / "checkpoints"}
        import_module(f"finreason.steps.{step}").run(**arguments[step] | changes, **files)
        return arguments[step]

    return run


def one_turn(prompt):
    return (yield Prompt(prompt))


def test_sft_dpo_grpo_and_decoding(train, model, precision, conversations, tmp_path):
    train("train_sft")
    trained = train("train_dpo", objective=Objective(name="ldpo", beta=0.1, length_alpha=0))
    measure_on_pairs.run(**trained, adapter=tmp_path / "train_dpo", dose=tmp_path / "dose.json")
    assert read_json(tmp_path / "dose.json")["final_kl"] > 0
    train("train_grpo")
    sft, dpo, grpo = (learned(tmp_path / step) for step in ("train_sft", "train_dpo", "train_grpo"))
    assert sft.all() and (dpo != sft).all() and grpo.isfinite().all()
    exact = precision.dtype == "float32"
    first_loss = json.loads((tmp_path / "train_dpo.json").read_text().splitlines()[0])["loss"]
    assert first_loss == pytest.approx(math.log(2), abs=1e-4 if exact else 0.05)

    prompter = Prompter(model, read_text(INSTRUCTIONS / "brief.txt"), 40)
    prompts = [list(prompter.gold_turns(conversation))[1][0] for conversation in conversations[:3]]
    assert all(prompter.chat.decode(prompt).count("calculation only") == 1 for prompt in prompts)
    policy = load_to_decode(model, precision, tmp_path / "train_dpo")
    assert any(weight.dtype == torch.uint8 for weight in policy.parameters()) == (precision.quantisation == "nf4")
    stock = load_to_decode(model, precision, tmp_path / "train_dpo")
    for prompt, reply in zip(prompts, decode(policy, map(one_turn, prompts), -1, DECODING), strict=True):
        logits = stock(torch.tensor([prompt + reply], device=precision.device)).logits[0, len(prompt) - 1 : -1]
        assert (logits.amax(-1) - logits[range(4), reply]).max() <= (1e-4 if exact else 0.25)


def test_ranking(train, model, precision, tmp_path):
    arguments = train("train_ranker")
    assert learned(tmp_path / "train_ranker").any()
    ranker = load_ranker(model, precision, tmp_path / "train_ranker", trainable=False)
    packed = Packer(model, arguments["reading"]).pack(*read_pools(arguments["questions"], arguments["pools"])[0])
    alone = packed.ids[(packed.owners == PREFIX) | (packed.owners == 5)][None].to(precision.device)
    separate = ranker.head(ranker.backbone(input_ids=alone).last_hidden_state[0, -1].float()).item()
    assert ranker(packed)[0][5].item() == pytest.approx(separate, abs=1e-4 if precision.dtype == "float32" else 0.25)
