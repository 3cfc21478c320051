import re

import pytest
from conftest import ROOT

from finreason.errors import InputError
from finreason.pipeline.params import load_params

CLEAN = (ROOT / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("seed: 0\n", "sede: 0\n", "sede: unknown key"),
        ("\nseed: 0\n", "\nseed: 0\nseed: 1\n", 'duplicate key "seed"'),
        ("seed: 0\n", "seed: true\n", "seed should not be true or false"),
        ("profile: demo", "profile: dmeo", "'dmeo' is not one of demo, cpu, gpu"),
        ("beta: 0.1", "beta: 0", "dpo.beta: Input should be greater than 0"),
        ("beta: 0.1", "beta: .inf", "dpo.beta: Input should be a finite number"),
        ("beta: 0.1", "beta: 0,1", "dpo.beta: Input should be a valid number"),
        ("validation_share: 0.08", "validation_share: 8", "data.validation_share"),
        ("rank: 32", "rnak: 32", "profiles.cpu.dialogue.lora.rnak: unknown key"),
        ("warmup_steps: 20", "warmup_steps: 9999", "profiles.cpu.dialogue.sft: warmup_steps should be less"),
        ("dtype: float32", "dtype: float", "profiles.demo.hardware.sft.dtype"),
        ("gpus: 0", "gpus: 1", "gpus should be"),
        (
            "gpus: 1, threads: 4, mem_mb: 32000}\n      mine",
            "gpus: 2, threads: 4, mem_mb: 32000}\n      mine",
            "dialogue.sft.batch_size should be a multiple of hardware.sft's 2 processes",
        ),
        ("hosted: {}", "hosted: {smollm2-135m: {base_url: 'http://localhost', model: m}}", "names both"),
        ("revision: 12fd25f7", "revision: main #", "commit hash"),
        ("stands_in_for: Llama", "stands_in_for: Lama", "stands_in_for should be"),
        ("\n  beta", "\n\tbeta", "line"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, named):
    (tmp_path / "params.yaml").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=r"params\.yaml") as error:
        load_params(tmp_path / "params.yaml", {})
    assert named in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_with_short_exponents_reads_the_same(tmp_path, encoding):
    (tmp_path / "params.yaml").write_text(CLEAN.replace(".0e-", "e-"), encoding=encoding, newline="\r\n")
    assert load_params(tmp_path / "params.yaml", {}) == load_params(ROOT / "params.yaml", {})


def test_overrides_merge_and_are_validated_too():
    params = load_params(ROOT / "params.yaml", {"profile": "cpu", "dpo": {"beta": "0.3"}})
    assert (params.dpo.beta, params.dpo.length_alpha, params.data_source) == (0.3, 0.01, "official")
    with pytest.raises(InputError, match="datadir: unknown key"):
        load_params(ROOT / "params.yaml", {"datadir": "x"})


def test_hosted_models_and_the_generative_study_may_be_left_out(tmp_path):
    (tmp_path / "params.yaml").write_text(re.sub(r"    generative:\n(      .*\n)+| +hosted: {}\n", "", CLEAN))
    profile = load_params(tmp_path / "params.yaml", {}).active
    assert (profile.generative, profile.dialogue.hosted) == (None, {})


def test_parameters_from_before_seeds_and_best_still_open(tmp_path):
    (tmp_path / "params.yaml").write_text(
        re.sub(r"(?m)^    best:\n(      .*\n)+|^ *(best|seeds|min_seeds): .*\n", "", CLEAN)
    )
    params = load_params(tmp_path / "params.yaml", {"profile": "cpu"})
    assert (params.seeds, params.active.best, params.active.ranking.min_seeds) == (1, None, 1)


def test_the_record_of_a_run_holds_no_local_path_or_address():
    hosted = {"dialogue": {"hosted": {"h": {"base_url": "http://localhost/some/where", "model": "m"}}}}
    params = load_params(ROOT / "params.yaml", {"data_dir": "/some/where", "profiles": {"demo": hosted}})
    assert params.data_source == "local"
    assert "/some/where" not in str(params.for_the_record())
