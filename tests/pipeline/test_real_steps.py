"""The real steps, on a tiny model."""

import json
import os
import signal
import subprocess
import time

from project import Project

ADAPTER = "artifacts/demo/dialogue/tiny/sft/adapter"


def test_after_kill_9_training_resumes_and_finished_work_is_kept(tiny_model, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    project.edit("src/finreason/modeling/resumable.py", "CHECKPOINT_SECONDS = 60", "CHECKPOINT_SECONDS = 0")
    project.set("profiles.demo.evidence", {"kind": "full_report"})
    project.set("profiles.demo.dialogue.models", {"tiny": tiny_model.model_dump() | {"stands_in_for": None}})
    project.set("profiles.demo.dialogue.sft.steps", 200)

    run = subprocess.Popen(["snakemake", ADAPTER], cwd=project.root, env=project.environment, start_new_session=True)
    while not any(project.root.glob("checkpoints/**/step-*")):
        assert run.poll() is None
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    evidence = project.root / "artifacts/demo/data/convfinqa/evidence/train.jsonl"
    written = evidence.stat().st_mtime_ns

    assert "Resuming from step-" in project.shell(f"snakemake {ADAPTER}")
    assert evidence.stat().st_mtime_ns == written
    assert json.loads(project.read(f"{ADAPTER}/../curve.jsonl").splitlines()[-1])["step"] == 200
    assert not any(project.root.glob("checkpoints/**/step-*"))
    assert "Nothing to be done" in project.shell(f"snakemake {ADAPTER}")
