"""The shared prefix, on tiny random models of both families."""

from math import log

import pytest
import torch
from conftest import FLOAT32
from safetensors.torch import load_file
from tiny import save_tiny_encoder
from trainings import REWARD

from finreason.config import EpochConfig, Lora, Objective, RankerInput
from finreason.data.facts import facts_of
from finreason.data.readers import read_records
from finreason.errors import InputError
from finreason.files import read_json, read_lines, write_lines
from finreason.ranking.data import Question, Scores
from finreason.ranking.inputs import PREFIX, Packer
from finreason.ranking.model import new_ranker
from finreason.ranking.paper_pools import paper_pool
from finreason.steps import rank_pools, train_ranker

READING = RankerInput(evidence="selected", max_evidence_tokens=60)
LORA = Lora(rank=4, alpha=8)


@pytest.fixture(scope="module", params=["tiny_encoder", "tiny_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def items(sample_dir):
    records = read_records(sample_dir / "finqa/test.json")[:6]
    return [(Question(**dict(q), facts=facts_of(q.report)[:8]), paper_pool(q, 0)) for q in records]


@pytest.fixture(scope="module")
def ranker(model):
    ranker = new_ranker(model, FLOAT32, LORA, seed=0)
    for weight in ranker.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.1)
    return ranker


def alone(ranker, packed, slot):
    """One candidate after its own copy of the prefix, in a pass of its own."""
    kept = (packed.owners == PREFIX) | (packed.owners == slot)
    inputs = {"input_ids": packed.ids[kept][None]}
    if not packed.causal:
        # An encoder's prefix must not see the candidate. A causal model needs no help at all.
        in_prefix = packed.owners[kept] == PREFIX
        inputs |= {
            "attention_mask": (in_prefix | ~in_prefix[:, None])[None, None],
            "position_ids": torch.tensor([[*range(len(in_prefix) - 1), 0]]),
            "token_type_ids": packed.segments[kept][None],
        }
    return ranker.head(ranker.backbone(**inputs).last_hidden_state[0, -1])[0]


def test_scores_and_gradients_equal_those_of_separate_passes(model, ranker, items):
    packed = Packer(model, READING).pack(*items[0])
    shared, separate = ranker(packed)[0], torch.stack([alone(ranker, packed, slot) for slot in range(8)])
    assert shared.std() > 1e-3
    torch.testing.assert_close(shared, separate, atol=1e-5, rtol=1e-4)
    weights = [weight for weight in ranker.parameters() if weight.requires_grad]
    gradients = [torch.autograd.grad(-scores.log_softmax(0)[3], weights) for scores in (shared, separate)]
    assert all(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_questions_that_share_a_pass_get_the_scores_and_gradients_of_their_own(model, ranker, items):
    batch = [Packer(model, READING).pack(*item) for item in items]
    assert len({len(packed.ids) for packed in batch}) > 1
    shared, separate = ranker.score_batch(batch)[0], torch.stack([ranker(packed)[0] for packed in batch])
    torch.testing.assert_close(shared, separate, atol=1e-5, rtol=1e-4)
    weights = [weight for weight in ranker.parameters() if weight.requires_grad]
    gradients = [torch.autograd.grad(-scores.log_softmax(1)[:, 3].sum(), weights) for scores in (shared, separate)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_a_roberta_gets_its_one_token_type_and_its_own_positions(sample_dir, items, tmp_path):
    model = save_tiny_encoder(tmp_path, sample_dir / "finqa/train.json", "roberta", type_vocab_size=1)
    ranker, packed = new_ranker(model, FLOAT32, LORA, seed=0), Packer(model, READING).pack(*items[0])
    assert (packed.segments.any(), packed.positions.min()) == (False, 2)
    plain = ranker.backbone(
        packed.ids[None], attention_mask=packed.visibility()[None, None], position_ids=packed.positions[None]
    )
    torch.testing.assert_close(ranker(packed)[1], plain.last_hidden_state[0, packed.summaries], atol=1e-5, rtol=1e-4)


def test_a_score_depends_neither_on_its_slot_nor_on_the_others(model, ranker, items):
    packer, (question, pool) = Packer(model, READING), items[0]
    moved = pool.model_copy(update={"candidates": [*items[1][1].candidates[:5], *pool.candidates[2::-1]]})
    before, after = (ranker(packer.pack(question, p))[0] for p in (pool, moved))
    torch.testing.assert_close(before[:3], after[5:].flip(0), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("evidence", ["selected", "full_report"])
def test_the_ranker_reads_no_gold_field(model, items, evidence):
    packer, (question, pool) = Packer(model, READING.model_copy(update={"evidence": evidence})), items[0]
    erased = packer.pack(question.model_copy(update={"gold": []}), pool.model_copy(update={"gold": -1}))
    assert torch.equal(packer.pack(question, pool).ids, erased.ids)


def test_only_evidence_is_cut_and_a_question_past_the_models_length_is_refused(model, items):
    question, pool = items[0]
    roomy, tight = (Packer(model, RankerInput(evidence="selected", max_evidence_tokens=n)) for n in (400, 1))
    whole, cut = roomy.pack(question, pool), tight.pack(question, pool)
    assert (whole.lines_cut, cut.lines_cut > 0) == (0, True)
    assert torch.equal(whole.ids[whole.owners >= 0], cut.ids[cut.owners >= 0])
    with pytest.raises(InputError, match=f"{question.id}.*exceed"):
        tight.pack(question.model_copy(update={"questions": ["why " * 3000]}), pool)


def test_every_method_starts_from_sft_and_moves_its_weights(model, items, tmp_path):
    files = {"questions": tmp_path / "questions", "pools": tmp_path / "pools"}
    write_lines(files["questions"], [question for question, _ in items])
    write_lines(files["pools"], [pool for _, pool in items])
    common = files | {"model": model, "precision": FLOAT32, "reading": READING, "lora": LORA, "limit": 4, "seed": 0}

    def train(folder, objective, **start):
        train_ranker.run(
            adapter=tmp_path / folder,
            training=tmp_path / "training.json",
            objective=objective,
            config=EpochConfig(epochs=1, batch_size=4, learning_rate=1e-2, final_rate_share=1),
            reward=REWARD,
            checkpoints=tmp_path / "checkpoints",
            **common,
            **start,
        )
        weights = load_file(tmp_path / folder / "adapter_model.safetensors")
        return read_json(tmp_path / "training.json")["updates"][0], torch.cat([w.flatten() for w in weights.values()])

    _, by_sft = train("start", Objective(name="sft"))
    rank_pools.run(adapter=tmp_path / "start", scores=tmp_path / "scores", **common)
    assert len(read_lines(tmp_path / "scores", Scores)) == 4
    for name in ("sft", "ppo", "grpo", "rloo", "dpo"):
        objective = Objective(name=name, samples=4, clip=0.2, beta=0.1)
        first, weights = train(name, objective, start=tmp_path / "start", reference=tmp_path / "scores")
        assert first["kl"] == pytest.approx(0, abs=1e-5)
        assert 0 < (weights - by_sft).abs().max() <= 1.01e-2
    assert first["loss"] == pytest.approx(log(2), abs=1e-4)
