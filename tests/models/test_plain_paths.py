"""Models that break an assumption of a fast path still give the stock libraries' results."""

import pytest
import torch
from conftest import FLOAT32
from test_architectures import needs_a_gpu
from test_decoding import MAX_NEW_TOKENS, chat, with_stock_generate
from tiny import save_tiny_encoder, save_tiny_model
from transformers import AutoModel, AutoModelForCausalLM, GenerationConfig
from trl.trainer.utils import add_fused_lm_head

from finreason.config import Decoding, Lora, Precision, RankerInput
from finreason.data.facts import facts_of
from finreason.data.readers import read_records
from finreason.errors import InputError
from finreason.models.generate import decode
from finreason.models.loading import load_base, load_to_decode
from finreason.models.logprobs import NO_LOSS, project_labelled_positions_only
from finreason.ranking.data import Question
from finreason.ranking.inputs import Packer
from finreason.ranking.model import new_ranker
from finreason.ranking.paper_pools import paper_pool

LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [8.0] * 8, "rope_theta": 1e4}
LINEAR_ATTENTION = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_value_heads": 16}
MODELS = {
    "llama": {},
    "granite": {"logits_scaling": 8.0},
    "cohere": {"logit_scale": 0.25},
    "gemma2": {"head_dim": 16, "final_logit_softcapping": 3.0, "sliding_window": 60},
    "mistral": {"sliding_window": 60},
    "phi3": {"rope_parameters": LONGROPE, "original_max_position_embeddings": 100},
    "mixtral": {"num_local_experts": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"], "head_dim": 16, **LINEAR_ATTENTION},
    "gpt_oss": {"head_dim": 16, "num_local_experts": 4, "num_experts_per_tok": 2},
}
MIX_OUTSIDE_ATTENTION = ("lfm2", "qwen3_5_text")
NEED_NO_PLAIN_PATH = ("llama", "granite", "cohere", "mistral", "phi3", "mixtral")
DECODING = Decoding(max_new_tokens=MAX_NEW_TOKENS, batch_size=3)
READING = RankerInput(evidence="selected", max_evidence_tokens=60)


@pytest.fixture(scope="module", params=MODELS)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def model(family, tmp_path_factory, sample_dir):
    return save_tiny_model(tmp_path_factory.mktemp(family), sample_dir / "finqa/test.json", family, **MODELS[family])


@pytest.fixture(scope="module")
def item(sample_dir):
    record = read_records(sample_dir / "finqa/test.json")[0]
    return Question(**dict(record), facts=facts_of(record.report)[:8]), paper_pool(record, 0)


def stock(model, kind=AutoModelForCausalLM):
    return kind.from_pretrained(model.id, dtype=torch.float32)


def assert_path(family, capsys):
    says_plain = "takes the plain path" in capsys.readouterr().err
    if family in MIX_OUTSIDE_ATTENTION + NEED_NO_PLAIN_PATH:
        assert says_plain == (family in MIX_OUTSIDE_ATTENTION)


def test_replies_equal_those_of_generate(family, model, capsys):
    plain = stock(model)
    expected = [with_stock_generate(plain, chat(seed), 1) for seed in range(5)]
    assert list(decode(load_to_decode(model, FLOAT32, None), map(chat, range(5)), 1, DECODING)) == expected
    assert_path(family, capsys)


@pytest.mark.parametrize(
    ("rows", "shared", "length"), [(1, 0, 120), (3, 0, 12), (3, 7, 12), (3, 12, 12), (2, 110, 120)]
)
def test_log_probabilities_and_gradients_equal_the_models_own(family, model, rows, shared, length, capsys):
    torch.manual_seed(0)
    ids = torch.randint(3, 500, (rows, length))
    ids[:, :shared] = ids[0, :shared]
    labels = ids.where(torch.arange(length) >= length - 8, NO_LOSS)
    labels[-1, -2:] = NO_LOSS
    ours, plain = load_base(model, FLOAT32), stock(model)
    add_fused_lm_head(ours)
    project_labelled_positions_only(ours)
    passes = []
    ours.get_input_embeddings().register_forward_hook(lambda _, inputs, __: passes.append(inputs[0].numel()))
    found = ours(input_ids=ids, labels=labels, fused_lm_head=True).log_probs
    expected = plain(ids).logits[:, :-1].log_softmax(-1).gather(2, ids[:, 1:, None])[..., 0] * (labels[:, 1:] >= 0)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)
    gradients = [
        torch.autograd.grad(x.mean(), m.get_input_embeddings().weight) for x, m in ((found, ours), (expected, plain))
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
    assert_path(family, capsys)
    if family == "llama":
        assert passes == [{(3, 0): 31, (3, 7): 17, (3, 12): 11, (2, 110): 126}.get((rows, shared), length)]


def test_a_causal_rankers_states_equal_those_of_separate_passes(family, model, item, capsys):
    packed, plain = Packer(model, READING).pack(*item), stock(model, AutoModel)
    expected = torch.stack([plain(packed.only(slot).ids[None]).last_hidden_state[0, -1] for slot in range(8)])
    ranker = new_ranker(model, FLOAT32, Lora(rank=2, alpha=2), seed=0)
    torch.testing.assert_close(ranker(packed)[1], expected, atol=1e-3, rtol=1e-3)
    if family == "llama":
        assert_path(family, capsys)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("mpnet", {}), ("modernbert", {"local_attention": 16, "pad_token_id": 0}), ("deberta-v2", {}), ("electra", {})],
)
def test_an_encoders_score_does_not_depend_on_its_slot(kind, settings, item, sample_dir, tmp_path):
    model = save_tiny_encoder(tmp_path, sample_dir / "finqa/test.json", kind, **settings)
    ranker, packer = new_ranker(model, FLOAT32, Lora(rank=2, alpha=2), seed=0), Packer(model, READING)
    question, pool = item
    turned = pool.model_copy(update={"candidates": pool.candidates[::-1]})
    before, after = (ranker(packer.pack(question, p))[0] for p in (pool, turned))
    assert before.std() > 1e-4
    torch.testing.assert_close(before, after.flip(0), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_a_gpu)])
@pytest.mark.parametrize("kind", ["llama", "mixtral", "lfm2"])
@pytest.mark.parametrize("quantisation", ["none", "nf4"])
def test_bfloat16s_rounding_is_told_from_a_wrong_path(kind, device, quantisation, sample_dir, tmp_path, capsys):
    model = save_tiny_model(tmp_path, sample_dir / "finqa/test.json", kind, **MODELS[kind])
    policy = load_to_decode(model, Precision(device=device, dtype="bfloat16", quantisation=quantisation), None)
    next(decode(policy, [chat(0)], 1, DECODING))
    assert_path(kind, capsys)


def test_the_plain_path_ignores_the_models_own_sampling_settings(sample_dir, tmp_path):
    model = save_tiny_model(tmp_path, sample_dir / "finqa/test.json", "lfm2", **MODELS["lfm2"])
    expected = with_stock_generate(stock(model), chat(0), 1)
    GenerationConfig(do_sample=True, repetition_penalty=0.1).save_pretrained(tmp_path)
    assert list(decode(load_to_decode(model, FLOAT32, None), [chat(0)], 1, DECODING)) == [expected]


def test_a_chat_past_the_context_is_refused(sample_dir, tmp_path):
    model = save_tiny_model(tmp_path, sample_dir / "finqa/test.json", max_position_embeddings=40)
    with pytest.raises(InputError, match="exceeds the 40 tokens"):
        list(decode(load_to_decode(model, FLOAT32, None), map(chat, range(3)), 1, DECODING))
