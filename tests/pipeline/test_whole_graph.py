"""Which jobs of the ranking and bandit studies a target or a change reaches."""

import shutil
from collections import Counter

import pytest
from project import NOTHING, Project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("built") / "checkout")
    for_table2 = project.jobs("snakemake results/table2.csv")
    assert not (project.root / "artifacts/demo/ranking/minilm-l6").exists()
    assert (for_table2 + project.jobs("dvc repro"))["train_ranker"] == 2 * (7 + 4)
    project.commit()
    return project


@pytest.fixture
def project(built, tmp_path):
    shutil.copytree(built.root.parent, tmp_path / "copy")
    return Project(tmp_path / "copy/checkout")


def test_one_objectives_parameter_retrains_that_objective_alone(project):
    assert project.jobs("snakemake") == NOTHING
    retrained = Counter(train_ranker=4, rank_pools=4, judge_picks=4, tabulate_ranking=1, join_table=1, draw_ranking=1)
    assert project.jobs("dvc exp run -S grpo.kl_weight=0.05") == retrained


def test_the_seed_leaves_the_pools_as_they_are(project):
    plan = project.shell("snakemake -n --quiet rules --config seed=1")
    assert "ranker_sft" in plan
    assert "pools" not in plan


def test_without_finqa_an_earlier_table_is_not_taken_as_final(project, sample_dir):
    shutil.copytree(sample_dir / "convfinqa", project.root.parent / "data/convfinqa")
    for target in ("table1.csv", "bandit.csv", "figure2.png"):
        output = project.shell(f"snakemake results/{target} --config data_dir=../data", succeeds=False)
        assert "../data/finqa is missing" in output


def test_generated_data_is_not_published(project):
    assert "generated data cannot be published" in project.shell("snakemake publish", succeeds=False)


def test_the_gpu_profile_plans_the_download_and_every_model(project):
    plan = project.shell("snakemake -n --config profile=gpu")
    models = ("mistral-7b/ldpo", "phi-3-mini/ldpo", "llama-3.2-3b/hard/grpo-002", "tinyllama-1.1b/paper/rloo-001")
    assert all(part in plan for part in ("download_convfinqa", "download_finqa", "gpu=1", *models))
    assert "generate_convfinqa" not in plan
