"""Which of five jobs run after each thing that users do, through Snakemake and through DVC."""

import json
import os
import shutil
from collections import Counter

import pytest
from project import NOTHING, Project

SCORING = Counter(score_replies=1, tabulate=1)
FROM_DPO = Counter(train_dpo=1) + SCORING
FROM_SFT = Counter(train_sft=1) + FROM_DPO
EVERYTHING = Counter(prepare=1) + FROM_SFT
WEIGHTS = "artifacts/demo/dialogue/dpo/adapter/adapter_model.safetensors"
OBJECTIVES = "src/finreason/generation/objectives.py"
ON_OWN_DATA = "snakemake --config data_dir=../data"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("built") / "checkout", toy=True)
    project.write_data("../data/convfinqa", "own")
    assert project.jobs("dvc repro") == EVERYTHING
    project.commit()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy_to(tmp_path / "copy")


def test_neither_front_end_repeats_the_other_and_an_old_commit_runs_nothing(project):
    before = project.read()
    assert project.jobs("snakemake") == NOTHING
    project.set("dpo.beta", 0.25)
    assert project.jobs("snakemake") == FROM_DPO
    assert "dpo.beta" in project.shell("dvc status")
    assert project.jobs("dvc repro") == NOTHING
    project.commit()
    shutil.rmtree(project.root / "job-cache")
    assert project.jobs("git checkout -q HEAD~ && dvc checkout && snakemake") == NOTHING
    assert project.read() == before


def test_an_experiment_runs_what_its_parameter_reaches_and_no_command_takes_a_users_file(project):
    folders = ("results", "artifacts", "artifacts/demo/dialogue", "artifacts/demo/dialogue/dpo/adapter")
    notes = [project.root / folder / "notes.txt" for folder in folders]
    for note in notes:
        note.write_text("mine")
    before = project.read()[12:24]
    assert project.jobs("dvc exp run -n trial -S dpo.beta=0.25") == FROM_DPO
    shown = project.shell("dvc exp show --csv")
    assert all(part in shown for part in ("trial", before, project.read()[12:24]))
    assert project.jobs("git checkout -q . && dvc checkout && dvc repro && snakemake clean_job_cache") == NOTHING
    project.set("profile", "cpu")
    # The first thing that an experiment with another profile does.
    project.shell("dvc checkout --force --allow-missing")
    assert [note.read_text() for note in notes] == ["mine"] * len(notes)


def test_an_experiment_in_a_copy_finds_relative_data_and_is_applied_without_a_job(project):
    project.set("data_dir", "../data")
    project.shell("snakemake")
    before = project.read()
    assert project.jobs("dvc exp run --temp -n trial -S dpo.beta=0.25") == FROM_DPO
    assert project.read() == before
    assert project.jobs("dvc exp apply trial && snakemake") == NOTHING
    assert project.read() != before


def test_two_queue_workers_run_each_experiments_own_code(project):
    project.edit(OBJECTIVES, "-logsigmoid(", "-2 * logsigmoid(")
    project.shell("dvc exp run --queue -n edited")
    project.shell("git checkout -q src && dvc exp run --queue -n other -S dpo.beta=0.25")
    project.edit("src/finreason/steps/train_dpo.py", "VERSION = 1", "raise SystemExit('the checkout was used')")
    project.environment["PYTHONPATH"] += f"{os.pathsep}{project.root / 'src'}"
    # `--run-all` waits for the workers to end, and one of DVC's now and then misses its signal.
    wait = "until [ $(dvc queue status | grep -cE 'Success|Failed') = 2 ]; do sleep 2; done"
    # An instant step's output ignores the loss, so nothing follows from the edited one.
    assert project.jobs(f"dvc queue start --jobs 2 && {wait} && dvc queue stop") == FROM_DPO + Counter(train_dpo=1)
    assert project.jobs("git checkout -q . && dvc exp apply edited && snakemake") == NOTHING
    assert "-2 * logsigmoid(" in project.read(OBJECTIVES)


def test_a_clone_runs_nothing_after_dvc_pull(project, tmp_path):
    project.shell(f"dvc remote add -d store {tmp_path / 'store'} && dvc push")
    project.commit()
    assert project.clone().jobs("dvc pull && snakemake") == NOTHING


def test_a_clone_runs_everything_once_and_gets_it_back_after_a_checkout(project):
    clone = project.clone()
    assert clone.jobs("snakemake") == EVERYTHING
    trained = clone.read(WEIGHTS)
    clone.shell("git checkout -q . && dvc checkout --force || true")
    assert clone.jobs("snakemake") == NOTHING
    assert clone.read(WEIGHTS) == trained


def test_a_parameter_profile_or_data_changed_back_trains_nothing(project):
    before = project.read()
    assert project.jobs("snakemake --config 'dpo={beta: 0.25}'") == FROM_DPO
    assert project.jobs("snakemake --config profile=cpu") == FROM_SFT
    assert project.jobs(ON_OWN_DATA) == EVERYTHING
    own = project.read(WEIGHTS)
    assert project.jobs("dvc repro") == NOTHING
    assert (project.read(), project.read(WEIGHTS) != own) == (before, True)
    assert project.jobs(ON_OWN_DATA) == NOTHING
    assert project.read(WEIGHTS) == own


def test_harmless_changes_run_nothing(project):
    project.edit(OBJECTIVES, "def ldpo(", "def ipo(pairs, settings):\n    return pairs.margins**2\n\n\ndef ldpo(")
    project.edit("src/finreason/config.py", "    name: str\n", "    name: str\n    smoothing: float = 0\n")
    project.install_library("pydantic", "9.0")
    project.set("profiles.demo.hardware.sft.threads", 4)
    project.set("profiles.cpu.dialogue.pairs", 7)
    (project.root / "sample/train.json").touch()
    shutil.rmtree(project.root / ".snakemake")
    assert project.jobs("snakemake --cores 1") == NOTHING


def test_an_edited_reporting_split_is_scored_and_train_data_under_an_old_date_retrains(project):
    project.edit("sample/dev.json", "generated", "edited")
    assert project.jobs("snakemake") == Counter(prepare=1) + SCORING
    project.edit("sample/train.json", "generated", "edited")
    os.utime(project.root / "sample/train.json", (0, 0))
    # No stage lists the data, so the last one finds it, and records the stage that DVC skipped.
    assert project.jobs("dvc repro") == EVERYTHING
    assert json.loads(project.shell("dvc status --json")) == {"report": ["always changed"]}


def test_a_loss_a_library_or_a_dtype_reruns_what_depends_on_it(project):
    project.edit(OBJECTIVES, "-logsigmoid(", "logsigmoid(")
    assert project.jobs("snakemake") == Counter(train_dpo=1)
    project.install_library("torch", "9.0")
    assert project.jobs("snakemake") == Counter(train_dpo=1)
    project.set("profiles.demo.hardware.sft.dtype", "bfloat16")
    assert project.jobs("snakemake") == FROM_SFT


def test_an_edited_table_and_a_corrupted_checkpoint_come_back(project):
    before = project.read(), project.read(WEIGHTS)
    project.edit("results/table2.csv", "digest", "better")
    project.edit(WEIGHTS, "digest", "rotten")
    assert project.jobs("snakemake") == NOTHING
    for copy in (project.root / WEIGHTS, *project.root.glob("job-cache/*/adapter/*/*.safetensors")):
        copy.write_text(copy.read_text().replace("digest", "rotten"))
    assert project.jobs("snakemake") == Counter(train_dpo=1)
    assert (project.read(), project.read(WEIGHTS)) == before


def test_forcerun_bypasses_the_cache_and_cleaning_drops_only_what_is_unused(project):
    assert project.jobs("snakemake --forcerun train_dpo") == Counter(train_dpo=1)
    project.set("dpo.beta", 0.25)
    project.shell("snakemake")
    assert "Dropped 3 jobs" in project.shell("snakemake clean_job_cache")
    assert project.jobs("git checkout -q params.yaml && snakemake") == FROM_DPO


def test_while_a_run_trains_on_other_data_nothing_else_may_touch_its_files(project):
    with project.during("train_dpo", ON_OWN_DATA) as run:
        for command in ("dvc exp run -S dpo.beta=0.25", "dvc checkout --force", "snakemake"):
            project.shell(command, succeeds=False)
        assert project.read("artifacts/demo/data/dev.jsonl") == "own dev"
    assert run.returncode == 0, run.output
    assert project.jobs(f"git checkout -q params.yaml && {ON_OWN_DATA}") == NOTHING


def test_a_run_whose_data_is_changed_under_it_fails(project):
    with project.during("train_dpo", ON_OWN_DATA) as run:
        project.edit("artifacts/demo/data/dev.jsonl", "own", "generated")
    assert (run.returncode, "changed during the run" in run.output) == (1, True)


def test_a_failed_job_says_why_and_what_came_before_it_is_kept(project):
    project.set("dpo.beta", 0.25)
    project.edit("src/finreason/steps/tabulate.py", "VERSION = 1", "raise ValueError('broken')")
    output = project.shell("snakemake", succeeds=False)
    assert all(part in output for part in ("results/table2.csv failed", "ValueError: broken", "run again to go on"))
    assert project.jobs("git checkout -q src && snakemake") == Counter(tabulate=1)


def test_a_misspelt_key_stops_the_run_without_a_traceback(project):
    output = project.shell("snakemake --config porfile=cpu", succeeds=False)
    assert output.endswith("is invalid:\n  porfile: unknown key\n")
