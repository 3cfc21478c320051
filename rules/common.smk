# Parameters, paths, and the helpers that every rule uses.

import os
import re

from snakemake.utils import available_cpu_count

try:
    from finreason.errors import InputError
except SystemExit as wrong_python:
    print(f"Error: {wrong_python}", file=sys.stderr, flush=True)
    os._exit(1)
from finreason import papers
from finreason.config import FullReport, ModelRef, Precision
from finreason.data.schema import RAW_SPLITS, REPORTING_SPLIT
from finreason.pipeline.params import (
    OBJECTIVES,
    check_model_folders,
    check_overrides,
    checkout_root,
    load_params,
    local_datasets,
    objectives_of,
)
from finreason.pipeline.plan import RUN_STEP, Planner, refuse
from finreason.pipeline.trials import TRIAL, Treatment, Treatments, run_of

try:
    check_overrides(workflow.config_settings.config)
    PARAMS = load_params(Path("params.yaml"), config)
    LOCAL_DATA = local_datasets(PARAMS.data_dir, Path.cwd()) if PARAMS.data_dir else {}
    check_model_folders(PARAMS)
except InputError as error:
    refuse(error)

PROFILE = PARAMS.active
HARDWARE = PROFILE.hardware
DATASETS = list(LOCAL_DATA or RAW_SPLITS)
ARTIFACTS = f"artifacts/{PARAMS.profile}"
LOGS = f"logs/{PARAMS.profile}"
SOURCE = {"profile": PARAMS.profile, "data": PARAMS.data_source}
GENERATED_DATA = PARAMS.data_source == "sample"
PLANNER = Planner(workflow, ARTIFACTS, f"Profile {PARAMS.profile}, {PARAMS.data_source} data")
step = PLANNER.step
# Priorities. Scoring waits for training, so that many rows are ready when a process has started up to score them.
TRAINING, LONGEST_CHAIN = 1, 2

DATASET_OF = {study: dataset for study, (_, dataset) in papers.STUDIES.items()}
# The settings of each study that this run has, which needs its data and a place in the profile.
STUDIES = {
    name: settings
    for name, settings in (dict(PROFILE) | {"bandit": PARAMS.bandit}).items()
    if settings and (name == "best" or DATASET_OF.get(name) in DATASETS)
}
# Each study's rules add its systems: those of each part of a table, and those that DVC shows on validation.
SYSTEMS, VALIDATED = {}, {}
# They also add their runs after SFT, which `sweeps.smk` tunes and checks.
TREATMENTS = Treatments()
DATA_TABLE = "results/data.csv"


wildcard_constraints:
    split="train|validation|dev|test",
    dataset="convfinqa|finqa",


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def or_trial(pattern):
    return f"(?:{pattern})(?:{TRIAL})?"


def needs(study, files):
    """Without this, Snakemake would take an earlier run's result as final."""
    if study in STUDIES:
        return files
    if study in DATASET_OF and DATASET_OF[study] not in DATASETS:
        refuse(f"data_dir: {PARAMS.data_dir}/{DATASET_OF[study]} is missing")
    refuse(f"profiles.{PARAMS.profile}.{study} is not set in params.yaml")


def models_of(study):
    return STUDIES[study].models if study in STUDIES else {}


def seeded(names, study):
    """Each name once for each of the study's seeds. `name@2` is trained with `seed` plus 2."""
    offsets = range(max(PARAMS.seeds, STUDIES[study].min_seeds) if study in STUDIES else 0)
    return [f"{name}@{offset}" if offset else name for name in names for offset in offsets]


def name_of(seeded_name):
    return seeded_name.partition("@")[0]


def offset_of(seeded_name):
    return int(seeded_name.partition("@")[2] or 0)


def seed(wildcards):
    return (PARAMS.seed + offset_of(wildcards.model)) % 2**32


def system(study, seeded_name, method, folder, **names):
    """A row of a table, for one seed. `folder` holds its per-item files."""
    model = name_of(seeded_name)
    entry = (models_of(study) | getattr(STUDIES[study], "hosted", {})).get(model) if study != "best" else None
    own = {"seed_offset": offset_of(seeded_name), "stands_in_for": getattr(entry, "stands_in_for", None)}
    return {"study": study, "model": model, "method": method, **names, **own, "folder": folder}


def model_step(name, study, hardware, **parameters):
    model = lambda w: models_of(study or w.study)[name_of(w.model)].narrowed(ModelRef)
    processes = getattr(hardware, "processes", 1)
    return step(name, processes, model=model, precision=hardware.narrowed(Precision), **parameters)


def threads_for(hardware):
    """On a cluster, this machine's cores say nothing of a job's."""
    return lambda _: hardware.threads if workflow.non_local_exec else min(hardware.threads, available_cpu_count())


def resources_for(hardware):
    gpus = getattr(hardware, "gpus", 0)
    takes_the_machine = max(hardware.threads, getattr(hardware, "processes", 1)) > 1 or gpus
    # A job's processes meet on loopback, so a cluster must not spread its GPUs over nodes.
    return {"mem_mb": hardware.mem_mb, "gpu": gpus, "nodes": 1, "model_slots": 2 if takes_the_machine else 1}
