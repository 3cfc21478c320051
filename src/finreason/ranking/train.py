"""The one loop that trains a ranker under any objective, its examples and its log."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import batched, count, islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from pydantic import BaseModel
from torch import Tensor, nn
from tqdm import tqdm
from transformers.optimization import get_cosine_with_min_lr_schedule_with_warmup

from finreason.config import EpochConfig, Objective, Precision, Reward
from finreason.errors import InputError
from finreason.models.checkpoint import Checkpoints
from finreason.models.divergence import DivergenceGuard
from finreason.models.memory import peak_resident_mb
from finreason.models.precision import dtype_of
from finreason.program.reward import reward_of
from finreason.ranking.data import Pool, Question, Scores, checks_of
from finreason.ranking.inputs import Packed, Packer
from finreason.ranking.objectives import Outcome, Rollout, kl

WARMUP_SHARE = 0.05
MAX_GRADIENT_NORM = 1.0
MEASURED_QUESTIONS = 300


class RankingExample(NamedTuple):
    packed: Packed
    gold: int
    rewards: Tensor  # [candidate]
    reference: Tensor | None  # [candidate]: the starting model's log-probabilities; None in SFT itself


def example(question: Question, pool: Pool, packer: Packer, reward: Reward, reference: Scores | None) -> RankingExample:
    rewards = torch.tensor([reward_of(checks, reward) for checks in checks_of(question, pool, reward)])
    log_probabilities = torch.tensor(reference.scores).log_softmax(0) if reference else None
    return RankingExample(packer.pack(question, pool), pool.gold, rewards, log_probabilities)


def training_set(examples: Sequence[RankingExample], objective: Objective) -> list[RankingExample]:
    if not getattr(_loss_of(objective), "on_mistakes", False):
        return list(examples)
    mistakes = [item for item in examples if item.reference is not None and item.reference.argmax() != item.gold]
    if not mistakes:
        raise InputError(f"the starting model gets every question right, so {objective.name} has nothing to learn from")
    return mistakes


def _loss_of(objective: Objective) -> Any:
    return getattr(import_module("finreason.ranking.objectives"), objective.name)


def batches(examples: Sequence[RankingExample], size: int, seed: int) -> Iterator[list[RankingExample]]:
    """Without end, in a new order each time round."""
    stream = (item for epoch in count() for item in Random(f"{seed}:{epoch}").sample(examples, len(examples)))
    while True:
        yield list(islice(stream, size))


class Update(BaseModel):
    """Means over the questions of one optimiser step. None where the method has no such thing."""

    step: int
    loss: float
    reward: float  # expected under the policy
    entropy: float
    kl: float | None = None  # to the start
    clip_fraction: float | None = None
    zero_advantage_share: float | None = None


class Training(BaseModel):
    questions: int
    seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_mb: int = 0  # on the GPU where there is one, and otherwise the process's
    # Means over training questions at the end, against the start.
    final_kl: float | None = None
    reward_gain: float | None = None  # expected under the policy
    chosen_gain: float | None = None  # in gold's log-probability
    objective_gain: float | None = None
    updates: list[Update] = []


class ActorCritic(nn.Module):
    """The critic reads the ranker's states and sends no gradient back into them. Only PPO trains it."""

    def __init__(self, ranker: Any, mean_reward: float) -> None:
        super().__init__()
        self.ranker = ranker
        self.critic = nn.Linear(ranker.width, 1)
        nn.init.zeros_(self.critic.weight)
        nn.init.constant_(self.critic.bias, mean_reward)

    def forward(self, batch: Sequence[Packed]) -> tuple[Tensor, Tensor]:
        """Log-probabilities [question, candidate], and the reward that the critic expects of them [question]."""
        scores, states = self.ranker.score_batch(batch)
        logprobs = scores.log_softmax(1)
        return logprobs, self.critic((logprobs.exp()[:, None] @ states).detach()).flatten()


def _outputs(model: nn.Module, items: Iterable[RankingExample]) -> Iterator[tuple[Tensor, Tensor]]:
    """For each question, and on the CPU, where so small a loss is quickest."""
    logprobs, values = model([item.packed for item in items])
    return zip(logprobs.cpu(), values.cpu(), strict=True)


def steps_of(config: EpochConfig, questions: int, passes: int = 1) -> int:
    """Every objective sees as many batches, so further passes over each are further steps."""
    return passes * config.epochs * math.ceil(questions / config.batch_size)


def train(
    ranker: Any,
    examples: Sequence[RankingExample],
    steps: int,
    objective: Objective,
    config: EpochConfig,
    precision: Precision,
    seed: int,
    checkpoints: Path,
) -> Training:
    """Each batch's actions are drawn once and serve `objective.passes` of the `steps`. Processes share a batch."""
    autocast = "bf16" if dtype_of(precision) == torch.bfloat16 else "no"
    accelerator = Accelerator(cpu=precision.device == "cpu", mixed_precision=autocast)
    model = ActorCritic(ranker, fmean(float(_reference(item).exp() @ item.rewards) for item in examples))
    weights = [weight for weight in ranker.parameters() if weight.requires_grad]
    critic = {"params": model.critic.parameters(), "lr": objective.critic_learning_rate}
    groups: list[dict[str, Any]] = [{"params": weights}, critic]
    # Without a DDP wrapper, which expects a gradient for the critic under every objective.
    model = accelerator.prepare_model(model, evaluation_mode=True)
    optimizer = torch.optim.Adam(groups, lr=config.learning_rate, fused=True)
    scheduler = get_cosine_with_min_lr_schedule_with_warmup(
        optimizer, int(WARMUP_SHARE * steps), steps, min_lr_rate=config.final_rate_share
    )
    guard, saved, loss_of = DivergenceGuard(model.parameters()), Checkpoints(checkpoints, model), _loss_of(objective)
    log = Training.model_validate(saved.resume(optimizer, scheduler) or {"questions": len(examples)})
    meter, pass_size = _Meter(log, accelerator.device), ranker.questions_a_pass(item.packed for item in examples)
    stream = islice(batches(examples, config.batch_size, seed), len(log.updates) // objective.passes, None)
    with tqdm(total=steps, initial=len(log.updates), unit="step", disable=not accelerator.is_main_process) as progress:
        while len(log.updates) < steps:
            batch = next(stream)
            rollouts: dict[int, Rollout] = {}
            for _ in range(min(objective.passes, steps - len(log.updates))):
                step, metrics = len(log.updates) + 1, []
                share = list(enumerate(batch))[accelerator.process_index :: accelerator.num_processes]
                for own in map(dict, batched(share, pass_size, strict=False)):
                    losses = []
                    for (index, item), (logprobs, value) in zip(
                        own.items(), _outputs(model, own.values()), strict=True
                    ):
                        guard.check_finite(step, "score of a candidate", logprobs)
                        if index not in rollouts:
                            draw = seed * 1_000_003 + len(log.updates) * len(batch) + index
                            rollouts[index] = _draw(item, logprobs.detach(), value.detach(), objective.samples, draw)
                        outcome = loss_of(logprobs, value, rollouts[index], objective, **objective.options)
                        guard.check_finite(step, "loss", outcome.loss)
                        losses.append(outcome.loss)
                        metrics.append(_metrics(item, logprobs.detach(), outcome))
                    accelerator.backward(sum(losses) / len(batch))
                _add_up_gradients(model, accelerator)
                guard.check_finite(step, "gradient's norm", accelerator.clip_grad_norm_(weights, MAX_GRADIENT_NORM))
                optimizer.step()
                guard.check_weights(step)
                scheduler.step()
                optimizer.zero_grad()
                metrics = gather_object(metrics)
                means = {name: fmean(measure[name] for measure in metrics) for name in metrics[0]}
                log.updates.append(Update(step=step, **means))
                progress.set_postfix(reward=means["reward"], refresh=False)
                progress.update()
            if accelerator.is_main_process and saved.is_due():
                meter.record()
                saved.save(len(log.updates), optimizer, scheduler, log.model_dump())
    meter.record()
    if accelerator.is_main_process and examples[0].reference is not None:
        passes = batched(examples[:MEASURED_QUESTIONS], pass_size, strict=False)
        with torch.no_grad():
            outputs = (pair for own in passes for pair in zip(own, _outputs(model, own), strict=True))
            changes = [_change(item, *output, objective) for item, output in outputs]
        return log.model_copy(update={name: fmean(own[name] for own in changes) for name in changes[0]})
    return log


def _change(item: RankingExample, now: Tensor, value: Tensor, objective: Objective) -> dict[str, float]:
    """An objective with advantages gains reward, and any other gains the fall of its loss."""
    then = _reference(item)
    rollout = _draw(item, then, value, objective.samples, seed=0)
    before, after = (_loss_of(objective)(own, value, rollout, objective, **objective.options) for own in (then, now))
    reward_gain = float((now.exp() - then.exp()) @ item.rewards)
    return {
        "final_kl": float(kl(now, then)),
        "reward_gain": reward_gain,
        "chosen_gain": float((now - then)[item.gold]),
        "objective_gain": float(before.loss - after.loss) if after.advantages is None else reward_gain,
    }


def _add_up_gradients(model: nn.Module, accelerator: Accelerator) -> None:
    for weight in model.parameters():
        if weight.grad is not None and accelerator.num_processes > 1:
            weight.grad = accelerator.reduce(weight.grad, reduction="sum")


def _reference(item: RankingExample) -> Tensor:
    """Uniform while SFT itself is trained."""
    return torch.zeros_like(item.rewards).log_softmax(0) if item.reference is None else item.reference


def _draw(item: RankingExample, logprobs: Tensor, value: Tensor, samples: int, seed: int) -> Rollout:
    sampler = torch.Generator().manual_seed(seed)
    actions = torch.multinomial(logprobs.exp(), samples, replacement=True, generator=sampler)
    rejected = int(_reference(item).index_fill(0, torch.tensor(item.gold), -torch.inf).argmax())
    return Rollout(item.gold, rejected, _reference(item), logprobs, value, actions, item.rewards[actions])


def _metrics(item: RankingExample, logprobs: Tensor, outcome: Outcome) -> dict[str, float]:
    metrics = {
        "loss": outcome.loss.detach(),
        "reward": logprobs.exp() @ item.rewards,
        "entropy": -logprobs.exp() @ logprobs,
        "kl": None if item.reference is None else kl(logprobs, item.reference),
        "clip_fraction": None if outcome.clipped is None else outcome.clipped.float().mean(),
        "zero_advantage_share": None if outcome.advantages is None else (outcome.advantages == 0).all(),
    }
    return {name: float(value) for name, value in metrics.items() if value is not None}


class _Meter:
    """Adds time and memory to a log, so that they add up over the attempts of a resumed run."""

    def __init__(self, log: Training, device: torch.device) -> None:
        self._log, self._device = log, device
        self._wall, self._cpu = time.monotonic(), time.process_time()

    def record(self) -> None:
        peak = torch.cuda.max_memory_allocated() >> 20 if self._device.type == "cuda" else peak_resident_mb()
        self._log.peak_memory_mb = max(self._log.peak_memory_mb, peak)
        self._log.seconds += time.monotonic() - self._wall
        self._log.cpu_seconds += time.process_time() - self._cpu
        self._wall, self._cpu = time.monotonic(), time.process_time()
