"""The real rules and stages, with instant steps and few rows."""

import json
import shutil
from collections import Counter

import pytest
from conftest import ROOT
from project import NOTHING, Project

from tools.check_lock import disagreements

FEW_RUNS = {
    "dialogue": {"dpo": {"objective": "dpo"}},
    "ranking": {"rloo": {"objective": "rloo", "weak": []}},
}
IPO = """

@on_mistakes
def ipo(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective, *, target: float) -> Outcome:
    return Outcome((logprobs[rollout.gold] - logprobs[rollout.rejected] - target) ** 2)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("built") / "checkout")
    for study, runs in FEW_RUNS.items():
        project.set(f"defaults.{study}.runs", runs)
    project.edit("rules/ranking.smk", "get_args(Baseline)", '["chance"]')
    project.edit("rules/ranking.smk", 'POOL_KINDS = ["hard", "paper"]', 'POOL_KINDS = ["hard"]')
    project.edit("rules/generation.smk", '["own", "gold"]', '["own"]')
    dialogue = project.jobs("dvc repro dialogue")
    assert (dialogue["train_dpo"], dialogue["train_ranker"], dialogue["train_best"]) == (1, 0, 0)
    rest = project.jobs("dvc repro")
    assert (rest["train_dpo"], rest["train_ranker"], rest["write_report"]) == (0, 3, 1)
    project.commit()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy_to(tmp_path / "copy")


def planned(project, arguments=""):
    """The outputs of the jobs that would run."""
    plan = project.shell(f"snakemake -n {arguments}")
    return " ".join(line for line in plan.splitlines() if line.startswith("    output: "))


def figures(project):
    return "".join(file.read_text() for file in (project.root / "results").rglob("*") if file.is_file())


def test_dvc_names_a_changed_key_and_fetches_a_model_at_a_revision(project):
    weights = "adapter_model.safetensors"
    project.shell("git tag -a dialogue-dpo@v1.0.0 -m model && dvc artifacts get . dialogue-dpo -o ../fetched")
    assert project.read(f"../fetched/{weights}") == project.read(
        f"artifacts/demo/dialogue/smollm2-135m/dpo/adapter/{weights}"
    )
    project.set("defaults.dialogue.pairs", 7)
    project.set("dpo.length_alpha", 0.5)
    status = json.loads(project.shell("dvc status --json"))
    assert status.keys() == {"dialogue", "report"}
    assert status["dialogue"][0]["changed deps"]["params.yaml"].keys() == {"defaults.dialogue", "dpo.length_alpha"}
    assert len(list(disagreements(status))) == 1
    # The page quotes reports, so no commit may take it.
    assert (project.root / "results/report.html").exists()
    assert project.shell("git log --all --format=%h -- results/report.html") == ""


def test_a_new_objective_gets_its_training_its_row_and_its_metric(project):
    project.edit("src/finreason/ranking/objectives.py", "\n\ndef kl(", f"{IPO}\n\ndef kl(")
    project.set("defaults.ranking.runs.ipo", {"objective": "ipo", "target": 5, "weak": []})
    outputs = planned(project)
    assert outputs.count("/adapter") == outputs.count("ipo-001/adapter") == 1
    assert all(name in outputs for name in ("results/table1.csv", "validation/ranking.json"))


def test_every_seed_trains_with_the_values_of_its_sweep_and_the_first_is_not_trained_again(project):
    variant = {"objective": "ldpo", "variant_of": "dpo", "sweep": {"length_alpha": [0.1, 1]}}
    project.set("protocol", "full")
    project.set("defaults.dialogue.full_protocol", {"min_seeds": 2, "sweep": [1e-5, 3e-5], "runs": {"ldpo": variant}})
    # As the real step does, the instant one hands on the bytes of a trial's values.
    project.edit(
        "src/finreason/steps/choose_trial.py",
        "\n\ndef content",
        '    arguments["chosen"].write_text(content(arguments["values"][-1]))\n\n\ndef content',
    )
    jobs = project.jobs(
        "snakemake" + "".join(f" artifacts/demo/dialogue/smollm2-135m@1/{run}/adapter" for run in ("dpo", "ldpo"))
    )
    assert (jobs["set_trial"], jobs["measure_on_pairs"], jobs["choose_trial"], jobs["train_dpo"]) == (4, 4, 2, 4 + 2)
    for run, trial in (("dpo", "3e-05"), ("ldpo", "1")):
        folders = (f"smollm2-135m/{run}~{trial}", f"smollm2-135m@1/{run}")
        stamps = (json.loads(project.read(f"artifacts/demo/dialogue/{own}/adapter.stamp")) for own in folders)
        assert len({stamp["recipe"]["inputs"]["values/values.json"] for stamp in stamps}) == 1


def test_the_full_protocol_plans_every_start_and_sweeps_a_users_own_objective(project):
    project.edit("src/finreason/ranking/objectives.py", "\n\ndef kl(", f"{IPO}\n\ndef kl(")
    project.set("defaults.ranking.runs", {"ipo": {"objective": "ipo", "target": 5, "strong": [1, 2]}})
    project.set("defaults.dialogue.full_protocol", {})
    project.set("defaults.ranking.full_protocol", {"min_seeds": 2, "sweep": [1e-5, 3e-5]})
    outputs = planned(project, "results/gains.csv results/sweeps/strong_ranker.csv --config protocol=full")
    wanted = ("minilm-l6/hard/ipo-001~1e-05/adapter", "l6@1/hard/ipo-001+40/adapter", "ipo-001+0~3e-05/adapter")
    assert all(name in outputs for name in (*wanted, "l6@1/hard/sft+all/adapter", "l6@1/hard/untrained/train/scores"))
    assert ("ipo-002/adapter" in outputs, "ipo-002~" in outputs) == (True, False)


def test_a_hosted_model_adds_its_three_rows_and_how_it_is_called_reruns_nothing(project):
    entry = {"base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key_env": "HOSTED_KEY"}
    project.set("profiles.demo.dialogue.hosted", {"gpt": entry})
    tables = "snakemake results/dialogue results/prompts results/hybrid"
    assert "HOSTED_KEY should hold" in project.shell(tables, succeeds=False)
    project.environment["HOSTED_KEY"] = "sk-stand-in"
    assert project.jobs(tables) == Counter(ask_hosted=3, score_replies=3, tabulate=3, select_evidence=1)
    project.shell("grep -r sk-stand-in .", succeeds=False)

    del project.environment["HOSTED_KEY"]
    project.set("profiles.demo.dialogue.hosted.gpt.concurrency", 9)
    assert project.jobs(tables) == NOTHING


def test_another_seed_trains_each_model_and_leaves_the_pools(project):
    assert "/pools/" not in (outputs := planned(project, "--config seed=1"))
    assert "minilm-l6/hard/sft/adapter" in outputs
    outputs = planned(project, "--config seeds=2")
    assert all("@1/" in output for output in outputs.split("output: ") if output.startswith("artifacts"))
    trained = ("smollm2-135m@1/dpo/adapter", "minilm-l6@1/hard/rloo-001/adapter", "@1/grpo/adapter", "full@1/weights")
    assert all(name in outputs for name in trained)
    assert "@1/zero_shot" not in outputs


def test_no_figure_of_a_dropped_seed_or_study_remains(project):
    project.set("profiles.demo.best.min_seeds", 2)
    project.shell("snakemake")
    assert "train_best seed=1" in figures(project)
    project.set("profiles.demo.best.min_seeds", 1)
    project.shell("snakemake")
    assert ("train_best seed=1" in figures(project), "train_best seed=0" in figures(project)) == (False, True)
    project.set("profiles.demo.best", None)
    project.shell("snakemake")
    assert "train_best" not in figures(project)
    assert "demo.best is not set" in project.shell("snakemake results/best.csv", succeeds=False)


def test_no_figure_of_a_dataset_that_was_taken_away_remains(project):
    project.write_data("../data/convfinqa", "own")
    project.set("data_dir", "../data")
    assert "dataset=finqa" in figures(project)
    jobs = project.jobs("snakemake")
    assert (jobs["build_pools"], jobs["train_best"], jobs["write_report"]) == (0, 1, 1)
    assert "dataset=finqa" not in figures(project)
    assert "../data/finqa is missing" in project.shell("snakemake results/figure2.png", succeeds=False)


def test_finqa_alone_plans_its_studies(project, sample_dir):
    shutil.copytree(sample_dir / "finqa", project.root.parent / "data/finqa")
    outputs = planned(project, "--config data_dir=../data")
    assert ("/dialogue/" in outputs, "rloo-001/adapter" in outputs, "table2.csv" in outputs) == (False, True, True)


def test_an_empty_data_dir_is_refused_and_null_is_not(project):
    assert "--config data_dir= has no value" in project.shell("snakemake --config data_dir=$UNSET", succeeds=False)
    assert project.jobs("snakemake --config data_dir=null") == NOTHING


def test_the_wrong_python_gets_one_line(project):
    project.edit("src/finreason/__init__.py", "< (3, 15)", "< (4, 0)")
    shutil.copy(ROOT / "Makefile", project.root)
    project.shell("touch pyproject.toml requirements.lock .python-version")
    for command in ("snakemake --quiet", "make --no-print-directory PYTHON=python"):
        (line,) = (line for line in project.shell(command, succeeds=False).splitlines() if "profile" not in line)
        assert "finreason needs Python 3.15" in line
    assert not (project.root / ".venv").exists()


def test_generated_data_is_not_published(project):
    assert "generated data cannot be published" in project.shell("snakemake publish", succeeds=False)


def test_a_file_with_whole_profiles_plans_the_papers_run_and_suits_dvc(project):
    shutil.copy(ROOT / "tests/pipeline/params-whole-profiles.yaml", project.root / "params.yaml")
    plan = project.shell("snakemake -n --config profile=gpu")
    models = ("mistral-7b/ldpo", "phi-3-mini/ldpo", "llama-3.2-3b/hard/grpo-002", "tinyllama-1.1b/hard/rloo-001")
    models += ("llama-3.2-1b/sft-final_answer", "mistral-7b/zero_shot-hybrid", "generative/llama-3.2-1b/grpo")
    assert all(part in plan for part in ("download_dataset_convfinqa", "gpu=1", "nodes=1", *models))
    assert "generate_sample" not in plan
    assert project.jobs("dvc repro bandit") == NOTHING
