from pathlib import Path

import pytest
from hypothesis import settings

from finreason.data.evidence.records import Evidenced
from finreason.data.evidence.render import full_report
from finreason.data.readers import read_records
from finreason.data.sample.records import sample_records
from finreason.data.settings import Sample
from finreason.files import write_json_list
from finreason.modeling.settings import Numerics, Pretrained

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SAMPLE = Sample(seed=0, train_pages=60, reporting_pages=8)
FLOAT32 = Numerics(device="cpu", dtype="float32", quantisation="none")
CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "conformance").is_dir():
        pytest.skip("needs the real data in ../shared, which is absent")
    return folder


@pytest.fixture(scope="session")
def sample_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    for dataset, splits in (("convfinqa", ("train", "dev")), ("finqa", ("train", "test"))):
        for split in splits:
            write_json_list(folder / dataset / f"{split}.json", sample_records(dataset, split, SAMPLE))
    return folder


@pytest.fixture(scope="session")
def conversations(sample_dir):
    return [
        Evidenced(**dict(c), evidence=full_report(c.report, len(c.questions)))
        for c in read_records(sample_dir / "convfinqa/dev.json")
    ]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, sample_dir):
    """A random two-layer Llama, saved in bfloat16 as real checkpoints are."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("tiny-model")
    bpe = ByteLevelBPETokenizer()
    bpe.train([str(sample_dir / "convfinqa/train.json")], vocab_size=600, special_tokens=["<|start|>", "<|end|>"])
    bpe.save(str(folder / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), eos_token="<|end|>", pad_token="<|end|>"
    )
    tokenizer.chat_template = CHAT_TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
        eos_token_id=tokenizer.eos_token_id,
    )
    LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    return Pretrained(id=str(folder), revision=None)


@pytest.fixture(scope="session")
def prompter(tiny_model):
    from finreason.dialogue.prompting import Prompter
    from finreason.dialogue.settings import PROMPTS

    return Prompter(tiny_model, PROMPTS / "brief.txt", max_evidence_tokens=100)
