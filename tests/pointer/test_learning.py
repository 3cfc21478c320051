"""`best` from training to its tables, on a tiny random encoder."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

from finreason.api import Model
from finreason.config import BestTraining, Design
from finreason.data.readers import read_records
from finreason.errors import InputError
from finreason.evaluation.parts import System, read_table, write_table
from finreason.files import read_json, write_json, write_lines
from finreason.models import checkpoint
from finreason.pointer import train as training
from finreason.pointer.checkpoint import load_pointer, save_pointer
from finreason.pointer.dataset import encode_examples, fit_selectors, spoiled, training_examples
from finreason.pointer.invented import invented
from finreason.pointer.network import new_network
from finreason.pointer.train import orthogonalised
from finreason.program.execute import execute
from finreason.program.syntax import from_tokens
from finreason.report.audit import audit
from finreason.report.publish import draw_published, join_published
from finreason.steps import answer_best, package_best, tabulate_ablation, tabulate_best, train_best

CONFIG = BestTraining(
    steps=80, batch_size=8, encoder_learning_rate=1e-3, learning_rate=2e-3, invented_share=0.1, unanswerable_share=0.1
)


@pytest.fixture(scope="module")
def design(tiny_encoder):
    return Design(encoder=tiny_encoder, layers=1, evidence_tokens=64, beam=3)


@pytest.fixture(scope="module")
def train(sample_dir):
    return read_records(sample_dir / "convfinqa/train.json")


@pytest.fixture(scope="module")
def built(tmp_path_factory, sample_dir, train, design):
    folder = tmp_path_factory.mktemp("best")
    write_lines(folder / "train", train)
    write_lines(folder / "dev", read_records(sample_dir / "convfinqa/dev.json"))
    weights, curve = folder / "weights", folder / "curve"
    train_best.run(
        generated_data=True,
        train=[folder / "train"],
        weights=weights,
        curve=curve,
        design=design,
        config=CONFIG,
        seed=0,
        checkpoints=folder,
    )
    scored = {name: folder / name for name in ("predictions", "verdicts")}
    answer_best.run(split=folder / "dev", weights=weights, signals=folder / "signals", **scored)
    names, splits = {"profile": "test", "data": "sample"}, {"convfinqa": "dev"}
    signals, package = [folder / "signals"], folder / "model"
    system = System(study="best", model="tiny", method="best", setting="own", dataset="convfinqa", split="dev")
    package_best.run(
        weights=weights,
        train=[folder / "train"],
        validation=signals,
        reporting=signals,
        package=package,
        splits=splits,
        **names,
    )
    tables = {"part": folder / "out/best", "table": folder / "out/best.csv", "metrics": folder / "metrics.json"}
    lists = {name: [path] for name, path in scored.items()}
    write_table(folder / "data.csv", [{"dataset": "convfinqa", "split": "dev", "questions": 1} | names])
    tables["data_table"] = folder / "data.csv"
    tabulate_best.run(**lists, signals=signals, curve=curve, package=package, systems=[system], **tables)
    return folder


def test_it_learns_and_its_tables_follow_from_its_verdicts(built):
    (row,) = read_table(built / "out/best.csv").to_dict("records")
    assert row["accuracy"] > 0.4
    assert (row["parse_error_rate"], row["dataset"], row["method"]) == (0, "convfinqa", "best")
    assert read_json(built / "metrics.json") == {"best": {"convfinqa": row["accuracy"]}}
    assert f"| {row['accuracy']:.1%} |" in (built / "model/card.md").read_text()

    files = {name: [built / name] * 2 for name in ("verdicts", "signals")}
    names = {
        "variants": ["all_parts", "same"],
        "size": {},
        "datasets": ["convfinqa"],
        "data_table": built / "data.csv",
    }
    tabulate_ablation.run(**files, **names, part=built / "out/ablation", table=built / "out/ablation.csv")
    assert read_table(built / "out/ablation.csv")["change_ci_high"].tolist() == [0, 0]
    shutil.copy(built / "data.csv", built / "out")
    join_published(built / "out")
    draw_published(built / "out")
    assert "Of 0 claims" in (built / "out/report.html").read_text()
    assert audit(built / "out") == []


def test_predict_gives_the_pipelines_programs_without_labels_or_later_questions(built, sample_dir, tmp_path):
    expected, model = read_json(built / "predictions"), Model(built / "model")
    records = read_json(sample_dir / "convfinqa/dev.json")
    assert sorted(model.predict(sample_dir / "convfinqa/dev.json"), key=str) == sorted(expected, key=str)
    for record in records:
        record["annotation"] = {"dialogue_break": record["annotation"]["dialogue_break"][:2]}
    write_json(tmp_path / "cut.json", records)
    shortened = model.predict(tmp_path / "cut.json")
    assert len(shortened) == 2 * len(records)
    assert all(prediction in expected for prediction in shortened)


@pytest.mark.parametrize("table", [[], [[]], [["", "2023"], ["sales", "5"]]])
def test_a_finqa_program_has_a_step_and_runs_even_on_an_empty_page(built, tmp_path, table):
    write_json(tmp_path / "data.json", [{"id": "a", "table": table, "qa": {"question": "what were sales in 2023?"}}])
    (prediction,) = Model(built).predict(tmp_path / "data.json")
    assert execute(from_tokens(prediction["predicted"], bare_number=False), table) is not None


def test_stored_weights_are_small_and_load_as_they_were_saved(built, tmp_path):
    model = load_pointer(built / "weights")
    save_pointer(tmp_path, model, generated_data=False)
    torch.testing.assert_close(load_pointer(tmp_path).network.state_dict(), model.network.state_dict())
    stored = load_file(tmp_path / "weights.safetensors")
    assert stored["network.encoder.encoder.layer.0.output.dense.weight"].dtype == torch.int8
    assert not any("word_embeddings" in name for name in stored)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("design.json", json.dumps({"format_version": 2}), "needs a newer finreason"),
        ("weights.safetensors", "cut off", "weights.safetensors: cannot be read"),
        ("calibration.json", "{}", "calibration.json: right: Field required"),
    ],
)
def test_a_damaged_model_is_named(built, sample_dir, tmp_path, name, content, cause):
    shutil.copytree(built / "model", tmp_path / "model")
    (tmp_path / "model" / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        Model(tmp_path / "model").predict(sample_dir / "finqa/test.json")


def test_an_interrupted_run_ends_with_the_same_weights(built, train, design, tmp_path, monkeypatch):
    examples = [example for conversation in train[:20] for example in training_examples(conversation)]
    examples = encode_examples(examples, fit_selectors(examples, 0), load_pointer(built / "weights").input_encoder)
    config, whole, resumed = CONFIG.model_copy(update={"steps": 4}), new_network(design, 0), new_network(design, 0)
    training.train_network(whole, examples, config, 0, tmp_path / "whole", muon=True)
    monkeypatch.setattr(checkpoint, "CHECKPOINT_SECONDS", 0)
    loss_of, calls = training.loss_of, iter(range(2))
    with monkeypatch.context() as failing, pytest.raises(StopIteration):
        failing.setattr(training, "loss_of", lambda *arguments: (next(calls), loss_of(*arguments))[1])
        training.train_network(new_network(design, 0), examples, config, 0, tmp_path / "cut", muon=True)
    assert len(training.train_network(resumed, examples, config, 0, tmp_path / "cut", muon=True)) == 4
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_invented_and_spoiled_examples_are_what_they_claim(train):
    examples = [example for conversation in invented(train, 100, 0) for example in training_examples(conversation)]
    assert len(examples) >= 100
    assert all(
        leaf.text.startswith("const_") or leaf.text in {f.literal for f in example.page.facts}
        for example in examples
        for leaf in example.gold.leaves()
    )
    asked = {(example.question, example.page.text) for example in examples}
    unanswerable = spoiled(examples, 0.3, 0)
    assert len(unanswerable) >= 30
    assert not any(example.gold or (example.question, example.page.text) in asked for example in unanswerable)


def test_muons_update_has_singular_values_near_one():
    torch.manual_seed(0)
    assert torch.linalg.svdvals(orthogonalised(torch.randn(96, 40))).sub(1).abs().max() < 0.35
