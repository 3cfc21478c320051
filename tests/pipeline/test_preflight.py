from unittest.mock import Mock

import pytest
import torch
from huggingface_hub.errors import GatedRepoError
from project import Project

from finreason.errors import InputError
from finreason.pipeline import preflight
from finreason.pipeline.stamps import Job


def job(**parts):
    empty = {name: {} for name in ("inputs", "outputs", "parameters", "unstamped", "watched")}
    return Job(step="", processes=1, stamp="", checkpoints="", **empty | parts)


def test_every_fault_is_named_at_once(monkeypatch, tmp_path):
    def download(name, *_, **__):
        if name == "some/gated":
            raise GatedRepoError("401", response=Mock(headers={}))
        if name == "some/typo":
            raise OSError("no such repository")

    monkeypatch.setattr(preflight, "hf_hub_download", download)
    jobs = [
        job(parameters={"model": {"id": f"some/{name}", "revision": "0" * 40}}) for name in ("open", "gated", "typo")
    ]
    preflight.check_ready(jobs[:1], gpus=0)
    jobs += [
        job(parameters={"model": {"id": str(tmp_path), "revision": None}}),
        job(unstamped={"calls": {"api_key_env": "UNSET_KEY"}}),
    ]
    with pytest.raises(InputError) as error:
        preflight.check_ready(jobs * 2, gpus=0)
    causes = ["no job", "some/gated is gated", "no such repository", "holds no config.json", "UNSET_KEY"]
    assert all(cause in line for cause, line in zip(causes, str(error.value).splitlines(), strict=True))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_stops_the_run_before_its_first_job(tiny_model, tmp_path):
    project = Project.create(tmp_path / "checkout", instant=False)
    project.set("profiles.demo.dialogue.models", {"tiny": tiny_model.model_dump()})
    project.set("profiles.demo.hardware.dpo.device", "cuda")
    project.set("profiles.demo.hardware.dpo.gpus", 1)
    assert "needs 1 CUDA GPU(s) and there are 0" in project.shell("snakemake results/dialogue", succeeds=False)
    assert not (project.root / "artifacts/demo/raw").exists()
