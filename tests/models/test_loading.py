from pathlib import Path

import pytest
import torch
from conftest import FLOAT32
from peft import PeftModel
from transformers import AutoModelForCausalLM

from finreason.config import Lora, Precision
from finreason.errors import InputError
from finreason.models.loading import load_to_decode, load_with_new_adapter
from finreason.models.precision import can_merge, dtype_of, has_bfloat16


def test_the_profile_sets_the_dtype_and_the_checkpoint_does_not(tiny_model):
    assert {weight.dtype for weight in load_to_decode(tiny_model, FLOAT32, None).parameters()} == {torch.float32}


@pytest.mark.parametrize(("has_instructions", "expected"), [(False, torch.float32), (True, torch.bfloat16)])
def test_auto_takes_bfloat16_only_where_the_processor_has_it(has_instructions, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": has_instructions})
    # oneDNN also calls it supported where it emulates it.
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    auto = Precision(device="cpu", dtype="auto", quantisation="none")
    assert (dtype_of(auto), can_merge(auto), dtype_of(FLOAT32)) == (expected, not has_instructions, torch.float32)


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux")
def test_this_processors_instructions_are_recognised():
    assert has_bfloat16("cpu") == ("avx512_bf16" in Path("/proc/cpuinfo").read_text())


def test_a_saved_adapter_decodes_as_it_would_unmerged(tiny_model, tmp_path):
    policy = load_with_new_adapter(tiny_model, FLOAT32, Lora(rank=2, alpha=4, dropout=0), seed=0)
    for weight in policy.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.1)
    policy.save_pretrained(tmp_path)
    plain = PeftModel.from_pretrained(
        AutoModelForCausalLM.from_pretrained(tiny_model.id, dtype=torch.float32), tmp_path
    )
    ids = torch.arange(20)[None]
    logits = load_to_decode(tiny_model, FLOAT32, tmp_path)(ids).logits
    torch.testing.assert_close(logits, plain(ids).logits, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(logits, load_to_decode(tiny_model, FLOAT32, None)(ids).logits, atol=0.1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(tiny_model):
    with pytest.raises(InputError, match="needs a CUDA GPU"):
        load_to_decode(tiny_model, Precision(device="cuda", dtype="bfloat16", quantisation="nf4"), None)
