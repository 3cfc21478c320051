"""Which jobs run after each thing that users do, through Snakemake and through DVC."""

import os
import shutil
from collections import Counter

import pytest
from filelock import FileLock
from project import DATA_TABLE, EVERYTHING, FROM_DPO, FROM_RAW, FROM_SFT, JOIN, NOTHING, TABLE, Project, rows

SNAKEMAKE = "snakemake results/table2.csv --cores 4"
LDPO_ONLY = Counter(train_dpo=1) + rows(2)
MODEL = "artifacts/demo/dialogue/smollm2-135m"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("built") / "checkout", finqa=False)
    assert project.jobs(SNAKEMAKE) == EVERYTHING
    project.commit()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy_to(tmp_path / "copy")


def use_local_data(project, sample_dir):
    shutil.copytree(sample_dir / "convfinqa", project.root.parent / "data/convfinqa")
    project.set("data_dir", "../data")
    assert project.jobs(SNAKEMAKE) == FROM_RAW
    project.commit()


def test_after_snakemake_nothing_is_left_for_either_front_end(project):
    assert project.jobs(f"{SNAKEMAKE} && dvc repro && dvc exp run") == NOTHING
    assert project.shell("git status --porcelain") == ""


@pytest.mark.parametrize("first", [SNAKEMAKE, "dvc repro"])
def test_a_clone_with_results_but_no_artifacts_runs_everything_once(project, first):
    clone = project.clone()
    assert clone.jobs(first) == EVERYTHING
    assert clone.jobs(SNAKEMAKE) == NOTHING


def test_an_experiment_runs_what_its_parameter_reaches_and_shows_its_metrics(project):
    before = project.read("results/metrics/table2.json")[12:24]
    assert project.jobs("dvc exp run -n trial -S dpo.beta=0.25") == FROM_DPO
    after = project.read("results/metrics/table2.json")[12:24]
    assert before != after
    assert all(part in project.shell("dvc exp show --csv") for part in ("trial", "0.25", before, after))
    assert all(part in project.shell("dvc metrics diff") for part in (before, after))


@pytest.mark.parametrize("command", ["dvc exp run --temp {}", "dvc exp run --queue {} && dvc exp run --run-all"])
def test_an_experiment_in_a_copy_can_be_applied_without_a_job(project, command):
    before = project.read()
    assert project.jobs(command.format("-n trial -S dpo.length_alpha=0.5")) == LDPO_ONLY
    assert project.read() == before
    assert project.jobs(f"dvc exp apply trial && {SNAKEMAKE}") == NOTHING
    assert project.read() != before


def test_a_queued_experiment_runs_its_own_code(project):
    step = "src/finreason/steps/tabulate_replies.py"
    project.edit(step, "VERSION = 1", "VERSION = 2")
    project.shell("dvc exp run --queue -n trial")
    project.edit(step, "VERSION = 2", "raise SystemExit('the checkout was used')")
    project.environment["PYTHONPATH"] += f"{os.pathsep}{project.root / 'src'}"
    assert project.jobs("dvc exp run --run-all") == TABLE
    assert project.jobs(f"git checkout -q . && dvc exp apply trial && {SNAKEMAKE}") == NOTHING
    assert "VERSION = 2" in project.read(step)


def test_an_old_commit_and_dvc_checkout_run_nothing(project):
    before = project.read()
    project.set("dpo.length_alpha", 0.5)
    assert project.jobs(SNAKEMAKE) == LDPO_ONLY
    project.commit()
    assert project.jobs(f"git checkout -q HEAD~ && dvc checkout && {SNAKEMAKE}") == NOTHING
    assert project.read() == before


def test_a_clone_and_dvc_pull_run_nothing(project, tmp_path):
    project.shell(f"dvc remote add -d store {tmp_path / 'store'} && dvc push")
    project.commit()
    assert project.clone().jobs(f"dvc pull && {SNAKEMAKE} && dvc repro") == NOTHING


def test_a_parameter_is_noticed_without_snakemakes_own_records(project):
    shutil.rmtree(project.root / ".snakemake")
    project.set("dpo.length_alpha", 0.5)
    assert project.jobs(SNAKEMAKE) == LDPO_ONLY


def test_old_outputs_restored_under_new_parameters_are_rebuilt(project):
    project.set("dpo.length_alpha", 0.5)
    project.shell(SNAKEMAKE)
    fresh = project.read()
    assert project.jobs("git checkout -q dvc.lock results && dvc checkout --force && dvc repro") == LDPO_ONLY
    assert project.read() == fresh


def test_an_edited_import_reruns_its_dependants(project):
    project.edit("src/finreason/dpo_helper.py", "FACTOR = 1", "FACTOR = 2")
    assert project.jobs(SNAKEMAKE) == FROM_DPO


def test_comments_threads_dates_and_other_profiles_rerun_nothing(project):
    project.edit("src/finreason/dpo_helper.py", "import toylib", '"""A docstring."""\nimport toylib  # and a comment')
    project.set("profiles.demo.hardware.sft.threads", 4)
    project.set("profiles.cpu.dialogue.pairs", 7)
    (project.root / "artifacts/demo/raw/convfinqa/train.json").touch()
    assert project.jobs("snakemake results/table2.csv --cores 1") == NOTHING


def test_the_dtype_and_the_prompt_file_count(project):
    project.set("profiles.demo.hardware.sft.dtype", "bfloat16")
    assert project.jobs(SNAKEMAKE) == FROM_SFT
    project.edit("src/finreason/dialogue/prompts/calculation_only.txt", "analyst", "expert")
    assert project.jobs(SNAKEMAKE) == rows(2)


def test_an_upgraded_library_reruns_what_uses_it(project):
    project.install_library("2.0")
    assert project.jobs(SNAKEMAKE) == FROM_DPO


def test_raw_data_replaced_under_an_old_date_is_noticed(project, sample_dir):
    use_local_data(project, sample_dir)
    raw = project.root.parent / "data/convfinqa/train.json"
    raw.write_text(raw.read_text().replace("2010", "2011"))
    os.utime(raw, (0, 0))
    assert project.jobs(SNAKEMAKE) == FROM_RAW
    raw.unlink()
    assert "convfinqa/train.json is missing" in project.shell(SNAKEMAKE, succeeds=False)


def test_a_relative_data_dir_means_the_same_in_an_experiments_copy(project, sample_dir):
    use_local_data(project, sample_dir)
    assert project.jobs("dvc exp run --temp -S dpo.length_alpha=0.5") == LDPO_ONLY


def test_an_edited_table_and_a_corrupted_checkpoint_are_rebuilt(project):
    before = project.read()
    project.edit("results/table2.csv", "digest", "better")
    assert project.jobs(SNAKEMAKE) == JOIN
    project.edit(f"{MODEL}/ldpo/adapter/content", "digest", "rotten")
    assert project.jobs("dvc repro") == LDPO_ONLY
    assert project.read() == before


def test_a_forced_job_carries_downstream(project):
    assert project.jobs(f"{SNAKEMAKE} --forcerun {MODEL}/ldpo/adapter") == LDPO_ONLY


def test_another_profile_and_back_reruns_only_the_tables(project):
    project.set("profiles.cpu.sample", {"seed": 1, "train_pages": 20, "reporting_pages": 1})
    project.commit()
    before = project.read()
    assert project.jobs(f"{SNAKEMAKE} --config profile=cpu") == EVERYTHING
    assert project.read() != before
    assert project.jobs("dvc exp run") == TABLE + DATA_TABLE
    assert project.read() == before
    assert project.jobs("dvc exp run -S profile=cpu") == TABLE + DATA_TABLE
    project.set("profile", "demo")
    assert project.jobs(SNAKEMAKE) == TABLE + DATA_TABLE
    assert project.read() == before


def test_an_override_is_not_recorded_against_the_parameters_file(project):
    before = project.read()
    assert project.jobs(f"{SNAKEMAKE} --config 'dpo={{length_alpha: 0.5}}'") == LDPO_ONLY
    assert "params" not in project.read("dvc.lock")
    assert project.jobs("dvc exp run") == LDPO_ONLY
    assert project.read() == before


def test_work_finished_for_a_single_target_or_before_a_failure_survives_an_experiment(project):
    project.set("dpo.length_alpha", 0.5)
    assert project.jobs(f"snakemake {MODEL}/ldpo/adapter") == Counter(train_dpo=1)
    project.edit("src/finreason/steps/tabulate_replies.py", "VERSION = 1", "raise SystemExit('broken')")
    project.shell("dvc exp run", succeeds=False)
    assert project.jobs("git checkout -q src && dvc exp run") == TABLE
    assert not any(path.is_file() for path in (project.root / "checkpoints").rglob("*"))


def test_a_misspelt_key_stops_the_run_without_a_traceback(project):
    output = project.shell(f"{SNAKEMAKE} --config porfile=cpu", succeeds=False)
    assert output.endswith("is invalid:\n  porfile: unknown key\n")


def test_a_second_run_in_the_same_folder_is_refused(project):
    with FileLock(project.root / ".snakemake/run.lock"):
        assert "another run is using this folder" in project.shell(SNAKEMAKE, succeeds=False)
