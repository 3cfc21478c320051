"""The encoder and vocabulary that load without Transformers, against its own."""

import subprocess
import sys

import pytest
import torch
from conftest import ROOT
from tiny import save_tiny_encoder
from transformers import AutoTokenizer

from finreason.api import SHIPPED
from finreason.models.hub import fetch, load_pretrained
from finreason.pointer.checkpoint import read_design
from finreason.pointer.encoder import Bert, load_encoder, load_vocabulary, load_with_transformers


@pytest.fixture(scope="module")
def shipped():
    fetch(model := read_design(SHIPPED).encoder)
    return model


@pytest.mark.parametrize(("which", "layers"), [("tiny_encoder", None), ("shipped", 3)])
def test_states_and_gradients_are_transformers_own(which, layers, request):
    model, results = request.getfixturevalue(which), []
    ids = torch.randint(5, 500, (2, 20), generator=torch.Generator().manual_seed(0))
    present, segments = torch.arange(20) < torch.tensor([[20], [11]]), (torch.arange(20) > 6).long().expand(2, 20)
    encoders = load_encoder(model, layers), load_with_transformers(model, layers)
    for encoder in encoders:
        words = encoder.get_input_embeddings()(ids)
        states = encoder(inputs_embeds=words, attention_mask=present, token_type_ids=segments).last_hidden_state
        states[..., 0].sum().backward()
        results.append([states, {name: weight.grad for name, weight in encoder.encoder.named_parameters()}])
    assert type(encoders[0]) is Bert
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("kind", "settings"), [("roberta", {}), ("bert", {"hidden_act": "relu"})])
def test_any_other_encoder_is_left_to_transformers(kind, settings, sample_dir, tmp_path):
    model = save_tiny_encoder(tmp_path, sample_dir / "finqa/test.json", kind, **settings)
    assert type(load_encoder(model, 1)).__module__.startswith("transformers.")


def test_words_have_the_tokenizers_own_ids(shipped):
    ours, stock = load_vocabulary(shipped), load_pretrained(AutoTokenizer, shipped)
    assert (ours.summary, ours.separator) == (stock.cls_token_id, stock.sep_token_id)
    for text in (" Société", " [SEP]", " 收入", " non-gaap", " €1,2", " " + "x" * 200, " ", " a" * 600):
        assert ours.encode(text) == stock.encode(text, add_special_tokens=False, split_special_tokens=True)


def test_a_first_answer_imports_no_transformers(shipped):
    ask = "import sys; from finreason.api import Model; Model().open(sys.argv[1]).ask('what was revenue in 2023?');"
    command = [sys.executable, "-c", f"{ask} print('transformers' in sys.modules)", ROOT / "examples/income.csv"]
    assert subprocess.check_output(command, text=True) == "False\n"
