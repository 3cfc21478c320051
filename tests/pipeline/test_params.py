import re

import pytest
from conftest import ROOT

from finreason.errors import InputError
from finreason.pipeline.params import for_the_record, load_params, objectives_of

WHOLE_PROFILES = ROOT / "tests/pipeline/params-whole-profiles.yaml"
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
        ("rank: 32", "rnak: 32", "defaults.dialogue.lora.rnak: unknown key"),
        ("warmup_steps: 20", "warmup_steps: 9999", "defaults.generative.sft: warmup_steps should be less"),
        ("dtype: auto", "dtype: float", "defaults.hardware.sft.dtype"),
        ("gpus: 0", "gpus: 1", "gpus should be"),
        (
            "gpus: 1, threads: 4, mem_mb: 32000}\n      mine",
            "gpus: 2, threads: 4, mem_mb: 32000}\n      mine",
            "dialogue.sft.batch_size should be a multiple of hardware.sft's 2 processes",
        ),
        ("hosted: {}", "hosted: {smollm2-135m: {base_url: 'http://localhost', model: m}}", "names both"),
        ("revision: 12fd25f7", "revision: main", "commit hash"),
        ("stands_in_for: Llama", "stands_in_for: Lama", "stands_in_for should be"),
        ("{objective: ldpo,", "{objective: ipo,", "runs.ldpo.objective: finreason.generation.objectives has no"),
        ("{objective: ldpo,", "{objective: ldpo, alpha: 1,", "runs.ldpo.alpha: unknown key"),
        ("variant_of: idpo}", "variant_of: dpo_long}", "runs.ldpo.variant_of should be one of those above it"),
        ("{objective: rloo}", "{objective: rloo, sweep: {beta: [1]}}", "runs.rloo.beta: unknown key"),
        ("{objective: rloo}", "{objective: rloo, sweep: {samples: [1, 4]}}", "runs.rloo.samples: Input should be"),
        ("start: idpo}", "start: ldpo}", "runs.idpo3.start should be one of those above it"),
        ("{objective: rloo}", "{objective: rloo, samples: 1}", "runs.rloo.samples: Input should be greater"),
        ("  tinybert-l2: {id", "  tinybert: {id", "models.tinybert-l2: a study names it"),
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


def test_a_study_or_a_run_may_be_left_out():
    left_out = {"generative": None, "dialogue": {"runs": {"idpo3": None}}}
    profile = load_params(ROOT / "params.yaml", {"profiles": {"demo": left_out}}).active
    assert (profile.generative, list(profile.dialogue.runs)) == (None, ["dpo", "idpo", "ldpo", "dpo_long"])


def test_the_full_protocol_overrides_a_study_and_a_profile_overrides_that():
    without = {"cpu": {"dialogue": {"runs": {"dpo_nll": None}}}}
    short, full = (
        load_params(ROOT / "params.yaml", {"profile": "cpu", "protocol": own, "profiles": without}).active
        for own in ("short", "full")
    )
    assert [(own.dialogue.min_seeds, own.ranking.min_seeds) for own in (short, full)] == [(1, 3), (3, 5)]
    assert (short.ranking.sweep, full.dialogue.runs.keys() - short.dialogue.runs) == (
        [],
        {"ldpo_paper", "dpo_sampled", "sft_continued"},
    )
    with pytest.raises(InputError, match="protocol: full needs a study with a sweep"):
        load_params(WHOLE_PROFILES, {"protocol": "full"})


def test_a_run_has_the_shared_values_that_its_objective_reads_unless_it_gives_its_own():
    variant = {"dialogue": {"runs": {"strong": {"objective": "dpo", "start": "dpo", "length_alpha": 0.1}}}}
    params = load_params(ROOT / "params.yaml", {"defaults": variant, "dpo": {"beta": 0.3}})
    found = {name: (own.beta, own.length_alpha) for name, own in objectives_of(params, "dialogue").items()}
    assert (found["dpo"], found["ldpo"], found["strong"]) == ((0.3, 0), (0.3, 0.01), (0.3, 0.1))
    ranking = objectives_of(params, "ranking")
    assert [ranking[name].beta for name in ("dpo", "ppo", "sft_continued")] == [0.3, 0, 0]
    assert (ranking["ppo"].passes, ranking["ppo"].clip) == (2, 0.2)


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_a_file_with_whole_profiles_and_no_defaults_means_the_same(name):
    its_own = {"generative": {"grpo": {"learning_rate": 1.5e-5}}, "dialogue": {"dpo": {"batch_size": 1}}}
    old = load_params(WHOLE_PROFILES, {"profile": name})
    new = load_params(ROOT / "params.yaml", {"profile": name, "profiles": {"cpu": its_own}})
    # That file keeps float32, mining on SFT's pages with SFT's steps for all of them, and SFT as the weak start.
    text = new.active.model_dump_json().replace('"auto"', '"float32"').replace('"start":"untrained"', '"start":"sft"')
    text = text.replace('"rate_factor":10.0', '"rate_factor":1.0')
    assert old.active.model_dump_json() == text.replace('share":0.35', 'share":0.0').replace(":440", ":675")
    assert all(objectives_of(old, study) == objectives_of(new, study) for study in ("dialogue", "ranking"))


def test_parameters_from_before_seeds_and_best_still_open(tmp_path):
    (tmp_path / "params.yaml").write_text(
        re.sub(r"(?m)^    best:\n(      .*\n)+|^ *(best|seeds|min_seeds): .*\n", "", WHOLE_PROFILES.read_text())
    )
    params = load_params(tmp_path / "params.yaml", {"profile": "cpu"})
    assert (params.seeds, params.active.best, params.active.ranking.min_seeds) == (1, None, 1)


def test_the_record_of_a_run_holds_no_local_path_or_address():
    hosted = {"dialogue": {"hosted": {"h": {"base_url": "http://localhost/some/where", "model": "m"}}}}
    params = load_params(ROOT / "params.yaml", {"data_dir": "/some/where", "profiles": {"demo": hosted}})
    assert params.data_source == "local"
    assert "/some/where" not in str(for_the_record(params))
