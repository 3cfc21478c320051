"""What is measured of a training, against a direct computation."""

import pytest
import torch
from conftest import FLOAT32
from trainings import outputs, step_arguments

from finreason.config import Decoding, Objective
from finreason.data.schema import Evidenced
from finreason.files import read_json, read_lines, write_json, write_lines
from finreason.generation.dose import Example, change, likelihoods
from finreason.models.loading import load_to_decode
from finreason.steps import measure_on_pairs, measure_on_questions, split_train, train_control, train_dpo, train_sft


@pytest.fixture(scope="module")
def arguments(tmp_path_factory, conversations, tiny_model):
    folder = tmp_path_factory.mktemp("dose")
    found = step_arguments(folder, conversations, tiny_model, FLOAT32)
    train_sft.run(**found["train_sft"], **outputs(folder, "train_sft"), checkpoints=folder / "checkpoints")
    return found


def test_likelihoods_and_kl_are_those_of_the_plain_pass(arguments, tiny_model):
    prompt, replies = list(range(10, 70)), [[5, 6, 7], [5, 9]]
    models = [load_to_decode(tiny_model, FLOAT32, own) for own in (None, arguments["train_dpo"]["start"])]
    before, after = (likelihoods(model, [Example(prompt, replies)]) for model in models)
    then, now = (model(torch.tensor([prompt + replies[0]])).logits[0, 59:62].log_softmax(-1) for model in models)
    assert after.sums[0].tolist() == pytest.approx(
        [now[range(len(own)), own].sum().item() for own in replies], abs=1e-4
    )
    gain = (now - then)[range(3), replies[0]].sum().item()
    assert change(before, after) == pytest.approx(
        {"final_kl": (now.exp() * (now - then)).sum().item(), "chosen_gain": gain}, abs=1e-4
    )


@pytest.mark.parametrize("name", ["dpo", "dpo_nll", "sft"])
def test_each_objective_gains_and_takes_its_rate_from_the_sweep(arguments, tmp_path, name):
    own, doses = arguments["train_dpo"] | {"objective": Objective(name=name, beta=0.1)}, []
    for rate in (1e-9, 1e-3):
        write_json(values := tmp_path / "values.json", {"learning_rate": rate})
        files = outputs(tmp_path / str(rate), "train_dpo")
        train_dpo.run(**own, **files, values=values, checkpoints=tmp_path / str(rate) / "checkpoints")
        measure_on_pairs.run(**own, adapter=files["adapter"], dose=tmp_path / "dose.json")
        doses.append(read_json(tmp_path / "dose.json"))
    assert doses[0] == pytest.approx({"steps": 2, "objective_gain": 0, "final_kl": 0, "chosen_gain": 0}, abs=2e-5)
    assert min(doses[1]["objective_gain"], doses[1]["final_kl"]) > 1e-4


def test_the_generative_control_gains_likelihood_and_an_unchanged_model_no_reward(arguments, tmp_path):
    own = {key: value for key, value in arguments["train_dpo"].items() if key not in ("pairs", "objective", "seed")}
    files = outputs(tmp_path, "control")
    train_control.run(**own, **files, seed=0, checkpoints=tmp_path / "checkpoints")
    own |= {"dose": tmp_path / "dose.json", "decoding": Decoding(max_new_tokens=3, batch_size=4)}
    measure_on_questions.run(**own, adapter=files["adapter"], reward=None)
    assert read_json(own["dose"])["objective_gain"] > 0
    measure_on_questions.run(**own, adapter=own["start"], reward=arguments["train_grpo"]["reward"])
    assert read_json(own["dose"]) == {"steps": 2, "objective_gain": 0, "final_kl": 0, "chosen_gain": 0}


def test_failures_are_mined_on_other_pages_than_sft_saw(conversations, tmp_path):
    write_lines(tmp_path / "train", conversations)
    split_train.run(train=tmp_path / "train", for_sft=tmp_path / "sft", for_mining=tmp_path / "mining", share=0.5)
    seen, unseen = (read_lines(tmp_path / name, Evidenced) for name in ("sft", "mining"))
    assert len(seen + unseen) == len(conversations)
    assert {own.report.page for own in seen}.isdisjoint(own.report.page for own in unseen)
