"""Each fast path against the library's plain one."""

import copy

import pytest
import torch
from conftest import FLOAT32
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from finreason.config import Lora
from finreason.models import onednn
from finreason.models.loading import load_with_new_adapter
from finreason.models.onednn import accelerate_layers


@pytest.fixture(autouse=True, params=[False, True], ids=["avx2", "avx512"])
def processor(request, monkeypatch):
    """oneDNN's float32 runs on either."""
    monkeypatch.setattr(onednn, "HAS_AVX512", request.param and torch.backends.mkldnn.is_available())


def gradients(model):
    return {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}


@pytest.mark.parametrize("dropout", [0, 0.3])
def test_a_fused_adapter_gives_pefts_loss_and_gradients(tiny_model, dropout):
    ours = load_with_new_adapter(tiny_model, FLOAT32, Lora(rank=4, alpha=8, dropout=dropout), seed=0)
    for name, weight in ours.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    config = LoraConfig(task_type="CAUSAL_LM", r=4, lora_alpha=8, lora_dropout=dropout, target_modules="all-linear")
    plain = get_peft_model(AutoModelForCausalLM.from_pretrained(tiny_model.id, dtype=torch.float32), config)
    plain.load_state_dict(ours.state_dict())
    ids, losses = torch.arange(37)[None], []
    for model in (ours, plain):
        torch.manual_seed(0)
        losses.append(model.train()(ids, labels=ids).loss)
        losses[-1].backward()
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(gradients(ours), gradients(plain), atol=1e-4, rtol=1e-4)
    with ours.disable_adapter(), plain.disable_adapter():
        torch.testing.assert_close(ours(ids).logits, plain(ids).logits, atol=1e-4, rtol=1e-4)


def test_a_bfloat16_adapter_follows_float32_and_keeps_its_gradients_and_logits_in_float32(tiny_model):
    results = []
    for dtype in ("float32", "bfloat16"):
        model = load_with_new_adapter(tiny_model, FLOAT32.model_copy(update={"dtype": dtype}), Lora(rank=4, alpha=8), 0)
        with torch.autocast("cpu", enabled=dtype == "bfloat16"):
            output = model(torch.arange(37)[None], labels=torch.arange(37)[None])
        output.loss.backward()
        assert model.get_input_embeddings().weight.dtype == getattr(torch, dtype)
        assert not torch.equal(output.logits, output.logits.bfloat16().float())
        results.append([output.logits, torch.cat([gradient.flatten() for gradient in gradients(model).values()])])
    for exact, rounded in zip(*results, strict=True):
        assert rounded.dtype == torch.float32
        assert 0 < (rounded - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_frozen_model_gives_the_plain_outputs(dtype):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.Linear(40, 7, bias=False)).to(dtype)
    packed, inputs = copy.deepcopy(plain).requires_grad_(False), torch.randn(2, 5, 24, dtype=dtype)
    accelerate_layers(packed)
    torch.testing.assert_close(packed(inputs), plain(inputs), atol=1e-5 if dtype == torch.float32 else 0.02, rtol=0)


def test_frozen_layers_give_the_plain_outputs_and_gradients():
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(24, 24), torch.nn.Linear(24, 40), torch.nn.Linear(40, 7, bias=False))
    plain[1:].requires_grad_(False)
    packed = copy.deepcopy(plain)
    accelerate_layers(packed)
    inputs = torch.randn(2, 5, 24)
    for model in (plain, packed):
        model(inputs).square().sum().backward()
    torch.testing.assert_close(packed(inputs), plain(inputs))
    torch.testing.assert_close(packed[0].weight.grad, plain[0].weight.grad)


def test_learning_layers_give_the_plain_outputs_and_gradients():
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.Linear(40, 7, bias=False))
    ours, inputs = copy.deepcopy(plain), torch.randn(2, 5, 24)
    accelerate_layers(ours)
    for model in (plain, ours):
        model(inputs).square().sum().backward()
    torch.testing.assert_close(ours(inputs), plain(inputs))
    torch.testing.assert_close(gradients(ours), gradients(plain))
