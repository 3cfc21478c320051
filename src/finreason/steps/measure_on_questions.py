from pathlib import Path
from statistics import fmean

from finreason.config import Decoding, ModelRef, Precision, Reward, TrainConfig
from finreason.data.datasets import fixed_subset
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text, write_json
from finreason.generation.dose import Example, change, evenly_spaced, likelihoods
from finreason.generation.grpo import reward_for
from finreason.generation.predict import on_own_history
from finreason.generation.prompts import Prompter
from finreason.models.generate import decode
from finreason.models.loading import load_to_decode

# Few greedy replies change, so the reward needs more questions than the likelihoods do.
REWARDED_QUESTIONS = 200


def run(
    *,
    train: Path,
    instructions: Path,
    start: Path,
    adapter: Path,
    dose: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    decoding: Decoding,
    reward: Reward | None,
    config: TrainConfig,
) -> None:
    """The objective's gain is that of the greedy replies' reward, or without a reward, that of gold's likelihood."""
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    questions = fixed_subset(read_lines(train, Evidenced), min(REWARDED_QUESTIONS, config.steps * config.batch_size))
    examples = [
        Example(prompt, [gold]) for own in evenly_spaced(questions) for prompt, gold in prompter.gold_turns(own)
    ]
    found, rewards = [], []
    for weights in (start, adapter):
        policy = load_to_decode(model, precision, weights)
        found.append(likelihoods(policy, examples))
        if reward:
            scripts = (on_own_history(prompter, question) for question in questions)
            replies = zip(questions, decode(policy, scripts, prompter.chat.end_token, decoding), strict=True)
            rewards.append(fmean(reward_for(own[0].text, question.triples()[0], reward) for question, own in replies))
        del policy
    moved = change(*found)
    gain = rewards[1] - rewards[0] if reward else moved["chosen_gain"]
    write_json(dose, {"steps": config.steps, "objective_gain": gain} | moved)
