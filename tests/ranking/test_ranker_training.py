"""The loop, on a toy problem: a table of scores, in which question i's best candidate is i."""

from math import log

import pytest
import torch
from conftest import FLOAT32

from finreason.config import EpochConfig, Objective
from finreason.models import checkpoint
from finreason.ranking import objectives
from finreason.ranking.train import RankingExample, steps_of, train, training_set

CONFIG = EpochConfig(epochs=1, batch_size=2, learning_rate=0.1, final_rate_share=1)
PPO = Objective(name="ppo", samples=4, passes=2, clip=0.2, critic_learning_rate=0.1)
OBJECTIVES = [
    Objective(name="sft"),
    PPO,
    Objective(name="grpo", samples=4),
    Objective(name="rloo", samples=4),
    Objective(name="dpo", beta=0.5),
]
every_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda objective: objective.name)


class ScoreTable(torch.nn.Module):
    width = 4

    def __init__(self, fails_after=None, pass_size=1):
        super().__init__()
        # It starts by preferring the last candidate, which is never right.
        self.scores = torch.nn.Parameter(torch.eye(8)[-1].repeat(4, 1))
        self.passes_left = fails_after
        self.questions_a_pass = lambda _: pass_size

    def score_batch(self, questions):
        if self.passes_left is not None:
            self.passes_left -= 1
            if self.passes_left < 0:
                raise KeyboardInterrupt
        return self.scores[questions], torch.eye(4)[questions, None].expand(-1, 8, 4)


def toy(scale=1.0):
    start = ScoreTable().scores.detach().log_softmax(1)
    return [RankingExample(i, i, (0.8 + 1.9 * torch.eye(8)[i]) * (scale if i else 1), start[i]) for i in range(4)]


def run(objective, steps, folder, examples=None, ranker=None, config=CONFIG):
    ranker = ranker or ScoreTable()
    return ranker.scores, train(ranker, examples or toy(), steps, objective, config, FLOAT32, 0, folder)


@every_objective
def test_each_objective_finds_the_optimum_in_the_same_steps(objective, tmp_path):
    scores, record = run(objective, 151, tmp_path)
    assert scores.argmax(1).tolist() == [0, 1, 2, 3]
    assert scores.softmax(1).diagonal().min() > 0.8
    assert [update.step for update in record.updates] == list(range(1, 152))
    first, last = record.updates[0], record.updates[-1]
    assert first.kl == pytest.approx(0, abs=1e-6)
    assert (last.reward > first.reward, last.entropy < first.entropy, last.kl > 1) == (True, True, True)
    assert min(record.objective_gain, record.chosen_gain) > 0.5
    assert (record.objective_gain == record.reward_gain) == (objective.name in ("ppo", "grpo", "rloo"))
    assert min(record.seconds, record.cpu_seconds, record.peak_memory_mb) > 0


@every_objective
def test_questions_that_share_a_pass_train_as_they_would_alone(objective, tmp_path):
    config = CONFIG.model_copy(update={"batch_size": 4})
    (alone, first), (shared, second) = (
        run(objective, 12, tmp_path, ranker=ScoreTable(pass_size=size), config=config) for size in (1, 3)
    )
    torch.testing.assert_close(alone, shared, atol=1e-4, rtol=0)
    assert first.objective_gain == pytest.approx(second.objective_gain, abs=1e-4)


def test_ppo_with_a_kl_term_finds_the_known_regularised_optimum(tmp_path):
    """It is the reference times exp(reward / weight), normalised."""
    objective = PPO.model_copy(update={"kl_weight": 1.0, "samples": 256})
    scores, _ = run(objective, 300, tmp_path, config=CONFIG.model_copy(update={"final_rate_share": 0}))
    for question, item in enumerate(toy()):
        optimum = (item.reference + item.rewards).softmax(0)
        assert scores[question].softmax(0).tolist() == pytest.approx(optimum.tolist(), abs=0.03)


def test_ppo_clips_only_in_later_passes(tmp_path):
    _, record = run(PPO.model_copy(update={"passes": 4}), 40, tmp_path)
    fractions = [update.clip_fraction for update in record.updates]
    assert not any(fractions[::4])
    assert any(fractions[3::4])


def test_the_critic_learns_each_questions_reward(tmp_path):
    # No action is better than another, so all that is left of the loss comes from the critic's error.
    flat = [item._replace(rewards=torch.full((8,), float(item.gold))) for item in toy()]
    losses = [abs(update.loss) for update in run(PPO, 300, tmp_path, flat)[1].updates]
    assert max(losses[:4]) > 0.3
    assert max(losses[-4:]) < 0.01


def test_groups_without_advantage_are_counted(tmp_path):
    flat = [item._replace(rewards=torch.ones(8)) for item in toy()]
    scores, record = run(OBJECTIVES[2], 4, tmp_path, flat)
    assert torch.equal(scores, ScoreTable().scores)
    assert (record.updates[0].zero_advantage_share, record.updates[0].clip_fraction) == (1, None)
    assert (record.final_kl, record.reward_gain, record.objective_gain) == (0, 0, 0)


@pytest.mark.parametrize("objective", OBJECTIVES[2:4], ids=lambda objective: objective.name)
def test_one_questions_rewards_never_move_anothers(objective, tmp_path):
    scores = [run(objective, 6, tmp_path, toy(scale))[0][0].tolist() for scale in (1, 0.5)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_dpo_starts_at_ln_2_and_mines_only_mistakes(tmp_path):
    assert run(OBJECTIVES[4], 1, tmp_path)[1].updates[0].loss == pytest.approx(log(2))
    examples = [*toy(), toy()[0]._replace(gold=7)]
    assert [item.gold for item in training_set(examples, OBJECTIVES[4])] == [0, 1, 2, 3]
    assert len(training_set(examples, PPO)) == 5


@pytest.mark.parametrize("mark", [objectives.on_mistakes, lambda function: function])
def test_a_new_preference_objective_never_sets_gold_against_gold(mark, tmp_path, monkeypatch):
    def ipo(logprobs, value, rollout, settings, *, target):
        assert rollout.gold != rollout.rejected
        ratios = logprobs - rollout.ref_logprobs
        return objectives.Outcome((ratios[rollout.gold] - ratios[rollout.rejected] - target) ** 2)

    monkeypatch.setattr(objectives, "ipo", mark(ipo), raising=False)
    objective = Objective(name="ipo", options={"target": 3})
    examples = training_set([*toy(), toy()[0]._replace(gold=7)], objective)
    assert len(examples) == (4 if mark is objectives.on_mistakes else 5)
    _, record = run(objective, 20, tmp_path, examples)
    assert (record.updates[0].loss, record.reward_gain > 0) == (pytest.approx(9), True)


def test_twice_the_epochs_or_passes_are_twice_the_steps():
    assert [steps_of(CONFIG.model_copy(update={"epochs": epochs}), 5) for epochs in (1, 2)] == [3, 6]
    assert steps_of(CONFIG, 5, passes=2) == 6


@every_objective
def test_a_resumed_run_ends_like_an_unbroken_one(objective, tmp_path, monkeypatch):
    whole, whole_record = run(objective, 12, tmp_path / "whole")
    monkeypatch.setattr(checkpoint, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run(objective, 12, tmp_path, ranker=ScoreTable(fails_after=15))
    resumed, record = run(objective, 12, tmp_path, ranker=ScoreTable(fails_after=16))
    assert torch.equal(whole, resumed)
    assert record.updates == whole_record.updates
