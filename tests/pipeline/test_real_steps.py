"""The real steps, on a tiny model."""

import json
import os
import shutil
import signal
import subprocess
import time

from conftest import ROOT
from project import Project

from finreason.report.tables import read_table

ADAPTER = "artifacts/demo/dialogue/tiny/sft/adapter"


def has_checkpoint(project):
    """Unlike a glob, the walk survives folders that vanish under it."""
    return any(name.startswith("step-") for _, names, _ in os.walk(project.root / "checkpoints") for name in names)


def test_after_kill_9_training_resumes_and_finished_work_is_kept(tiny_model, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    project.edit("src/finreason/modeling/checkpoints.py", "CHECKPOINT_SECONDS = 60", "CHECKPOINT_SECONDS = 0")
    project.set("profiles.demo.evidence", {"kind": "full_report"})
    project.set("profiles.demo.dialogue.models", {"tiny": tiny_model.model_dump() | {"stands_in_for": None}})
    project.set("profiles.demo.dialogue.sft.steps", 200)

    run = subprocess.Popen(["snakemake", ADAPTER], cwd=project.root, env=project.environment, start_new_session=True)
    while not has_checkpoint(project):
        assert run.poll() is None
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    evidence = project.root / "artifacts/demo/data/convfinqa/evidence/train.jsonl"
    written = evidence.stat().st_mtime_ns
    # As if the first sitting had begun an hour earlier.
    (note,) = (project.root / "checkpoints/demo/dialogue").rglob("earlier-seconds.json")
    os.utime(note, (0, note.stat().st_mtime - 3600))

    assert "Resuming from step-" in project.shell(f"snakemake {ADAPTER}")
    assert evidence.stat().st_mtime_ns == written
    assert json.loads(project.read(f"{ADAPTER}/../curve.jsonl").splitlines()[-1])["step"] == 200
    stamp = json.loads(project.read("artifacts/demo/stamps/dialogue/tiny/sft/adapter.stamp"))
    assert (stamp["run"]["resumed"], stamp["run"]["seconds"] // 3600) == (True, 1)
    assert not has_checkpoint(project)
    assert "Nothing to be done" in project.shell(f"snakemake {ADAPTER}")


def test_publishing_one_study_runs_no_other_and_keeps_their_rows(sample_dir, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    published = project.root / "results/published/demo"
    shutil.copytree(ROOT / "results/dialogue", published / "dialogue")
    project.shell(f"snakemake publish_bandit --config data_dir={sample_dir}")

    assert not (project.root / "artifacts/demo/dialogue").exists()
    kept = read_table(published / "dialogue/rows.csv")
    assert read_table(published / "table2.csv")[kept.columns].equals(kept)
    assert len(read_table(published / "errors.csv")) == len(kept)
    assert (published / "figure3.png").read_bytes().startswith(b"\x89PNG")
    assert read_table(published / "budgets.csv")["studies"].tolist() == ["bandit"]
    record = (published / "bandit-run.json").read_text()
    assert json.loads(record)["jobs"][1]["output"] == "artifacts/demo/bandit/runs.csv"
    assert str(sample_dir) not in record
