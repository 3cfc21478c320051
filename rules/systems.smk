# Which systems each table holds. A part is a folder of rows and per-item files, and tables are joined from parts.

from finreason.report.layout import TABLE_PARTS

PUBLISHED = f"results/published/{PARAMS.profile}"
SOURCE = {"profile": PARAMS.profile, "data": PARAMS.data_source}
# What each study needs, and what it leaves in a folder of results.
STUDIES = {
    "dialogue": ("convfinqa" in DATASETS, ["dialogue"]),
    "prompts": ("convfinqa" in DATASETS, ["prompts", "hybrid"]),
    "generative": ("finqa" in DATASETS and PROFILE.generative, ["generative"]),
    "ranking": ("finqa" in DATASETS, ["ranking/strong", "ranking/weak", "ranking/baselines", "figure2.png"]),
    "bandit": ("finqa" in DATASETS, ["bandit.csv", "bandit-seeds.csv", "figure3.png"]),
    "best": (PROFILE.best, ["best", "best.csv"]),
}
PRESENT = [name for can_run, names in STUDIES.values() if can_run for name in names]
TABLES = [table for table, parts in TABLE_PARTS.items() if set(parts) & set(PRESENT)]


def if_present(name, files):
    """Without this, Snakemake would take an earlier run's result as final."""
    if name in PRESENT:
        return files
    missing = [dataset for dataset in RAW_SPLITS if dataset not in DATASETS]
    if missing and name not in STUDIES["best"][1]:
        refuse(f"data_dir: {PARAMS.data_dir}/{missing[0]} is missing")
    refuse(f"profiles.{PARAMS.profile}.{name} is not set in params.yaml")


def system(replica, model, method, folder, **names):
    stands_in_for = getattr(model, "stands_in_for", None)
    own = {"model": model_of(replica), "seed_offset": offset_of(replica), "stands_in_for": stands_in_for}
    return own | {"method": method, **names, "folder": folder}


def repliers(methods, histories=("own",)):
    """A hosted model has only the zero-shot rows, on its own history."""
    return [
        system(
            replica,
            model,
            method.partition("-")[0],
            f"{DIALOGUE}/{replica}/{method}/dev-{history}",
            prompt=prompt_of(method),
            setting=history,
        )
        for name, model in (STUDY.models | STUDY.hosted).items()
        for history in histories
        for method in methods
        for replica in (replicas([name], STUDY) if is_trained(method) else [name])
        if name in STUDY.models or (not is_trained(method) and history == "own")
    ]


def writers():
    return [
        system(replica, model, stage, f"{GENERATIVE}/{replica}/{stage}/test", prompt="calculation_only", setting="own")
        for name, model in WRITERS.models.items()
        for stage in STAGES
        for replica in ([name] if stage == "untrained" else replicas([name], WRITERS))
    ]


def rankers(role):
    return [
        system(
            replica,
            model,
            method,
            f"{RANKING}/{replica}/{kind}/{method}{f'-{run}' if run else ''}/test",
            run=run,
            setting=kind,
        )
        for name, model in RANKERS.models.items()
        for kind in POOL_KINDS
        for method, run in [("untrained", None), ("sft", None), *RUNS[role]]
        for replica in ([name] if method == "untrained" else replicas([name], RANKERS))
        if model.role == role
    ]


REPLIERS = {
    "dialogue": repliers(METHODS, ["own", "gold"]),
    "prompts": repliers(["zero_shot-final_answer", "zero_shot", "sft-final_answer", "sft"]),
    "hybrid": repliers(["zero_shot-hybrid"]),
    "generative": writers() if PROFILE.generative else [],
}
RANKING_SYSTEMS = {
    "strong": rankers("strong"),
    "weak": rankers("weak"),
    "baselines": [
        system("none", None, baseline, f"{RANKING}/none/{kind}/{baseline}/test", setting=kind)
        for kind in POOL_KINDS
        for baseline in BASELINES
    ],
}


def trained(systems):
    untrained = ("zero_shot", "untrained", *BASELINES)
    return [system for system in systems if system["method"] not in untrained and system["setting"] != "gold"]


def scored(systems, name):
    return [f"{system['folder']}/{name}" for system in systems]


def left_by_training(systems, name):
    return [Path(system["folder"]).with_name(name).as_posix() for system in trained(systems)]


wildcard_constraints:
    folder="results" if PARAMS.data_source == "sample" else f"results|{re.escape(PUBLISHED)}",
