"""Reads `params.yaml`: merges each profile with the defaults, validates it, and finds the user's own files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from finreason.config import ModelRef, Objective, Params, Run
from finreason.data.schema import CLEANED_FILE, RAW_SPLITS, REPORTING_SPLIT, Dataset
from finreason.errors import InputError, describe
from finreason.pipeline.fingerprint import function_named, reach
from finreason.pipeline.trials import RATE, combinations

STUDIES = ("dialogue", "generative", "ranking", "best")
OBJECTIVES = {"dialogue": "finreason.generation.objectives", "ranking": "finreason.ranking.objectives"}


def load_params(path: Path, overrides: Mapping[str, Any]) -> Params:
    try:
        # The loader that DVC uses, so that both read `5e-4` as a number and refuse a repeated key.
        content = YAML(typ="safe").load(path)
    except (OSError, YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and values")
    written = _merged(content, overrides)
    try:
        params = Params.model_validate(_resolved(written))
        for study in OBJECTIVES:
            objectives_of(params, study)
        if params.protocol == "full" and not any(getattr(own, "sweep", None) for _, own in params.active):
            raise InputError("protocol: full needs a study with a sweep, as under full_protocol in the manual")
    except (ValidationError, InputError) as error:
        faults = describe(error) if isinstance(error, ValidationError) else [str(error)]
        source = f"{path} with --config" if overrides else path
        lines = dict.fromkeys(_where_written(fault, written) for fault in faults)
        raise InputError(f"{source} is invalid:\n  " + "\n  ".join(lines)) from error
    return params


def check_overrides(overrides: Mapping[str, Any]) -> None:
    """Snakemake turns `--config key=`, as from an unset shell variable, into None."""
    for key, value in overrides.items():
        if value is None:
            raise InputError(f"--config {key}= has no value; is a shell variable unset? For none, write {key}=null")


def objectives_of(params: Params, study: str) -> dict[str, Objective]:
    """By run."""
    runs: dict[str, Run] = section.runs if (section := getattr(params.active, study)) else {}
    objectives = {}
    for name, run in runs.items():
        try:
            # Each value of a sweep must make an objective. A trial then sets its own.
            for values in combinations({key: own for key, own in run.sweep.items() if key != RATE}):
                objectives[name] = _objective(params, OBJECTIVES[study], run, (run.model_extra or {}) | values)
        except ValueError as error:
            cause = describe(error)[0] if isinstance(error, ValidationError) else error
            raise InputError(f"profiles.{params.profile}.{study}.runs.{name}.{cause}") from error
    return objectives


def _objective(params: Params, module: str, run: Run, given: Mapping[str, Any]) -> Objective:
    """Its values are the entry's, or else the shared ones that its function reads: no other can retrain it."""
    function = function_named(module, run.objective)
    is_ranking = module == OBJECTIVES["ranking"]
    if function is None or len(function.args.args) != (4 if is_ranking else 2):
        raise ValueError(f"objective: {module} has no objective named {run.objective}")
    read = reach(f"{module}.{run.objective}").mentioned
    values: dict[str, Any] = {"beta": params.dpo.beta} if "beta" in read else {}
    if run.objective == "ldpo":
        values["length_alpha"] = params.dpo.length_alpha
    elif run.objective in ("ppo", "grpo", "rloo"):
        values |= dict(getattr(params, run.objective))
    keywords = dict(
        zip((argument.arg for argument in function.args.kwonlyargs), function.args.kw_defaults, strict=True)
    )
    by_the_loop = {"samples", "passes", "critic_learning_rate"} if is_ranking else set()
    known = (read & Objective.model_fields.keys()) | by_the_loop
    if unknown := given.keys() - known - keywords.keys():
        raise ValueError(f"{min(unknown)}: unknown key, which {run.objective} does not read")
    if missing := [name for name, default in keywords.items() if default is None and name not in given]:
        raise ValueError(f"{missing[0]}: {run.objective} needs it")
    values |= {key: value for key, value in given.items() if key not in keywords}
    if run.objective in ("grpo", "rloo"):
        shared = getattr(params, run.objective)
        type(shared).model_validate({key: values[key] for key in dict(shared)})
    return Objective(name=run.objective, options={key: given[key] for key in keywords if key in given}, **values)


def _merged(base: Any, override: Any) -> Any:
    """In code, as DVC drops `-S` on a YAML anchor."""
    if not isinstance(override, Mapping):
        # Snakemake hands `--config key=null` over as text.
        return None if override == "null" else override
    # Evidence of another kind has other keys.
    if not isinstance(base, Mapping) or override.get("kind", base.get("kind")) != base.get("kind"):
        base = {}
    return {**base, **{key: _merged(base.get(key), value) for key, value in override.items()}}


def _resolved(written: Mapping[str, Any]) -> dict[str, Any]:
    """A study takes its defaults in the profiles that name it. What is no mapping is left for validation to name."""
    content = dict(written)
    defaults, registry, profiles = content.pop("defaults", {}), content.get("models", {}), content.get("profiles")
    if not isinstance(defaults, Mapping):
        raise InputError("defaults: expected keys and values")
    under_protocol = partial(_under_protocol, is_full=content.get("protocol") == "full")
    if isinstance(profiles, Mapping) and isinstance(registry, Mapping):
        content["profiles"] = {
            name: _profile(under_protocol(own), under_protocol(defaults), registry) if isinstance(own, Mapping) else own
            for name, own in profiles.items()
        }
    return content


def _under_protocol(sections: Mapping[str, Any], *, is_full: bool) -> dict[str, Any]:
    """A study's `full_protocol` overrides its other keys, or is left out."""
    resolved = dict(sections)
    for name in (name for name in STUDIES if isinstance(sections.get(name), Mapping)):
        study = dict(sections[name])
        overrides = study.pop("full_protocol", None)
        resolved[name] = _merged(study, overrides) if is_full and overrides else study
    return resolved


def _profile(own: Mapping[str, Any], defaults: Mapping[str, Any], registry: Mapping[str, Any]) -> Any:
    # Merged twice, so that nothing of the defaults is shared between profiles and then changed.
    profile = _merged(
        _merged({}, {key: value for key, value in defaults.items() if key not in STUDIES or key in own}), own
    )
    for study in (profile[name] for name in STUDIES if isinstance(profile.get(name), dict)):
        for key in ("models", "hosted", "runs"):
            if isinstance(study.get(key), dict):
                study[key] = {name: entry for name, entry in study[key].items() if entry is not None}
        for name, entry in study["models"].items() if isinstance(study.get("models"), dict) else ():
            if isinstance(entry, dict) and "id" not in entry:
                study["models"][name] = _registered(name, registry) | entry
        if isinstance(study.get("encoder"), str):
            study["encoder"] = _registered(study["encoder"], registry)
    return profile


def _registered(name: str, registry: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(registry.get(name), Mapping):
        raise InputError(f"models.{name}: a study names it, so it needs an id and a revision")
    return dict(registry[name])


def _where_written(fault: str, written: Mapping[str, Any]) -> str:
    """A fault of the defaults is named there, and not in each profile that takes it."""

    def holds(node: Any, keys: list[str]) -> bool:
        return not keys or (isinstance(node, Mapping) and keys[0] in node and holds(node[keys[0]], keys[1:]))

    key, _, cause = fault.partition(": ")
    keys = key.split(".")
    if keys[0] == "profiles" and keys[2:] and not holds(written, keys) and holds(written, ["defaults", *keys[2:]]):
        return f"defaults.{'.'.join(keys[2:])}: {cause}"
    return fault


def for_the_record(params: Params) -> Any:
    """What decides the active profile's results, without a path or an address of this machine."""

    def without_places(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        local = {"id": Path(node["id"]).name} if node.get("revision", "") is None else {}
        places = ("data_dir", "download_host", "base_url")
        return {key: without_places(value) for key, value in (node | local).items() if key not in places}

    shared = params.model_dump(exclude={"profiles", "models"})
    return without_places(shared | {"profiles": {params.profile: params.active.model_dump()}})


def checkout_root(workdir: Path) -> Path:
    """The user's checkout, also from the copy inside it that `dvc exp run --temp` or `--queue` makes."""
    copies = (parent for parent in workdir.parents if parent.parts[-3:] == (".dvc", "tmp", "exps"))
    return next((folder.parents[2] for folder in copies), workdir)


def local_datasets(data_dir: str, workdir: Path) -> dict[Dataset, list[Path]]:
    """The raw files of each dataset in the folder: one a split, or the cleaned ConvFinQA's one for all.

    Snakemake takes an existing result as final when an input is missing, so a wrong path must be found here.
    """
    folder = checkout_root(workdir) / Path(data_dir).expanduser()
    if folder.is_file():
        return {"convfinqa": [folder]}
    if not folder.is_dir():
        raise InputError(f"data_dir: {folder} is not a folder")
    cleaned = [path for path in (folder / "convfinqa" / CLEANED_FILE, folder / CLEANED_FILE) if path.is_file()]
    found: dict[Dataset, list[Path]] = {}
    for dataset, splits in RAW_SPLITS.items():
        files = {split: _split_file(folder / dataset, split) for split in splits}
        if dataset == "convfinqa" and cleaned and not any(files.values()):
            found[dataset] = cleaned[:1]
        elif (folder / dataset).exists():
            for split in ("train", REPORTING_SPLIT[dataset]):
                if not files[split]:
                    raise InputError(f"data_dir: {folder / dataset / split}.json is missing")
            found[dataset] = list(filter(None, files.values()))
    if not found:
        raise InputError(f"data_dir: {folder} holds none of convfinqa/train.json, finqa/train.json and {CLEANED_FILE}")
    return found


def _split_file(folder: Path, split: str) -> Path | None:
    return next((path for path in (folder / f"{split}.json", folder / f"{split}.jsonl") if path.is_file()), None)


def check_model_folders(params: Params) -> None:
    profile = params.active
    models: list[tuple[str, ModelRef]] = [(profile.best.name, profile.best.encoder)] if profile.best else []
    for study in filter(None, [profile.dialogue, profile.ranking, profile.generative]):
        models += study.models.items()
    for name, model in models:
        if model.folder and not (model.folder.is_absolute() and model.folder.is_dir()):
            raise InputError(
                f"model {name}: {model.id} is not the absolute path of a folder; a Hub model needs a revision"
            )
