"""The real steps, on a tiny model."""

import json
import os
import shutil
import signal
import subprocess
import time

from conftest import ROOT
from peft import AutoPeftModelForCausalLM
from project import Project
from transformers import AutoTokenizer

from finreason.evaluation.parts import read_table
from finreason.models.precision import has_bfloat16

ADAPTER = "artifacts/demo/dialogue/tiny/sft/adapter"


def has_checkpoint(project):
    """Unlike a glob, the walk survives folders that vanish under it."""
    return any(name.startswith("step-") for _, names, _ in os.walk(project.root / "checkpoints") for name in names)


def test_after_kill_9_training_resumes_and_finished_work_is_kept(tiny_model, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    project.edit("src/finreason/models/checkpoint.py", "CHECKPOINT_SECONDS = 60", "CHECKPOINT_SECONDS = 0")
    project.set("profiles.demo.evidence", {"kind": "full_report"})
    project.set("profiles.demo.dialogue.models", {"tiny": tiny_model.model_dump()})
    project.set("profiles.demo.dialogue.sft.steps", 60)

    run = subprocess.Popen(["snakemake", ADAPTER], cwd=project.root, env=project.environment, start_new_session=True)
    while not has_checkpoint(project):
        assert run.poll() is None
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    evidence = project.root / "artifacts/demo/dialogue/evidence/train.jsonl"
    written = evidence.stat().st_mtime_ns
    # As if the first attempt had begun an hour earlier.
    (note,) = (project.root / "checkpoints").rglob("earlier-seconds.json")
    os.utime(note, (0, note.stat().st_mtime - 3600))

    assert "Jobs to run: 1\n" in project.shell(f"snakemake {ADAPTER}")
    assert "Resuming from step-" in project.read("logs/demo/dialogue/tiny/sft/train.log")
    assert evidence.stat().st_mtime_ns == written
    assert json.loads(project.read(f"{ADAPTER}/../curve.jsonl").splitlines()[-1])["step"] == 60
    stamp = json.loads(project.read(f"{ADAPTER}.stamp"))
    assert (stamp["run"]["resumed"], stamp["run"]["seconds"] // 3600) == (True, 1)
    assert stamp["run"]["dtype"] == ("bfloat16" if has_bfloat16("cpu") else "float32")
    assert not has_checkpoint(project)

    # As its card and the manual say, with nothing of finreason.
    adapter = project.root / ADAPTER
    model, tokenizer = AutoPeftModelForCausalLM.from_pretrained(adapter), AutoTokenizer.from_pretrained(adapter)
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": "why?"}], return_tensors="pt")
    assert model(**prompt).logits.isfinite().all()
    assert all(file.stat().st_mode & 0o004 for file in adapter.iterdir())
    assert "More Information Needed" not in (card := project.read(f"{ADAPTER}/README.md"))
    assert "60 steps" in card


def test_publishing_one_study_keeps_the_others_and_is_refused_on_other_data(sample_dir, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    published, publish = project.root / "results/published/demo", "snakemake publish_bandit --config data_dir="
    shutil.copytree(ROOT / "results/published/cpu/dialogue", published / "dialogue")
    project.shell(f"{publish}{sample_dir}")

    assert not (project.root / "artifacts/demo/dialogue").exists()
    kept = read_table(published / "dialogue/rows.csv")
    assert read_table(published / "table2.csv")[kept.columns].equals(kept)
    assert (published / "figure3.png").read_bytes().startswith(b"\x89PNG")
    assert read_table(published / "budgets.csv")["studies"].tolist() == ["bandit"]
    record = (published / "bandit-run.json").read_text()
    assert "artifacts/demo/bandit/runs.csv" in [job["output"] for job in json.loads(record)["jobs"]]
    assert str(tmp_path.parent) not in record

    before = {file: file.read_bytes() for file in published.glob("*.*")}
    other = shutil.copytree(sample_dir, tmp_path / "other")
    (other / "finqa/test.json").write_text(json.dumps(json.loads((other / "finqa/test.json").read_text())[1:]))
    assert "holds dialogue from other data" in project.shell(f"{publish}{other}", succeeds=False)
    assert {file: file.read_bytes() for file in published.glob("*.*")} == before
