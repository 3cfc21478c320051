# Beyond the papers: one small model for both datasets, which points at a report's numbers.

from finreason.config import Design, Part

POINTER = STUDIES.get("best")
BEST = f"{ARTIFACTS}/best"
SEEDED = seeded(["full"], "best")
# An ablation is a shorter run of a shallower model, with all parts or without one.
ABLATIONS = ["all_parts", *(f"without_{part}" for part in get_args(Part) if part != "finqa_questions" or DATASETS[1:])]
ANSWERED = BEST + "/{model}/{dataset}/{split}"


def design(w):
    return Design(
        encoder=POINTER.encoder,
        layers=POINTER.layers if w.model in SEEDED else POINTER.ablation.layers,
        evidence_tokens=POINTER.evidence_tokens,
        beam=POINTER.beam,
        without=w.model.partition("without_")[2] or None,
    )


def best_config(w):
    return (
        POINTER.training if w.model in SEEDED else POINTER.training.model_copy(update={"steps": POINTER.ablation.steps})
    )


def answered(variant, name, split=None):
    """For each dataset; by default on its reporting split."""
    return [f"{BEST}/{variant}/{dataset}/{split or REPORTING_SPLIT[dataset]}/{name}" for dataset in DATASETS]


def pointers(split=None):
    return [
        system("best", variant, "best", f"{BEST}/{variant}/{dataset}/{own}", setting="own", dataset=dataset, split=own)
        | {"model": POINTER.name}
        for dataset in DATASETS
        for own in [split or REPORTING_SPLIT[dataset]]
        for variant in SEEDED
    ]


VALIDATED["best"] = pointers("validation")


rule train_best:
    input:
        train=[split_file(dataset, "train") for dataset in DATASETS],
    output:
        weights=directory(BEST + "/{model}/weights"),
        curve=BEST + "/{model}/curve.jsonl",
    log:
        LOGS + "/best/{model}/train.log",
    wildcard_constraints:
        model=one_of([*SEEDED, *ABLATIONS] if POINTER else []),
    priority: TRAINING
    threads: threads_for(HARDWARE.best)
    resources:
        **resources_for(HARDWARE.best),
    params:
        job=step("train_best", design=design, config=best_config, seed=seed, generated_data=GENERATED_DATA),
    shell:
        RUN_STEP


rule answer_best:
    input:
        weights=BEST + "/{model}/weights",
        split=split_file("{dataset}", "{split}"),
    output:
        signals=ANSWERED + "/signals.jsonl",
        predictions=ANSWERED + "/predictions.json",
        verdicts=ANSWERED + "/verdicts.jsonl",
    log:
        LOGS + "/best/{model}/answer-{dataset}-{split}.log",
    # One question at a time is too little work to share.
    threads: 1
    resources:
        **resources_for(HARDWARE.best.model_copy(update={"threads": 1})),
    params:
        job=step("answer_best"),
    shell:
        RUN_STEP


rule package_best:
    input:
        weights=lambda _: needs("best", f"{BEST}/full/weights"),
        train=rules.train_best.input.train,
        validation=answered("full", "signals.jsonl", "validation"),
        reporting=answered("full", "signals.jsonl"),
    output:
        package=directory(f"{BEST}/model"),
    log:
        f"{LOGS}/best/package.log",
    localrule: True
    params:
        job=step("package_best", splits={dataset: REPORTING_SPLIT[dataset] for dataset in DATASETS}, **SOURCE),
    shell:
        RUN_STEP


rule tabulate_best:
    input:
        verdicts=lambda _: needs("best", [f"{row['folder']}/verdicts.jsonl" for row in pointers()]),
        predictions=[f"{row['folder']}/predictions.json" for row in pointers()],
        signals=answered("full", "signals.jsonl"),
        curve=f"{BEST}/full/curve.jsonl",
        package=rules.package_best.output.package,
        data_table=DATA_TABLE,
    output:
        part=directory("results/best"),
        table=report("results/best.csv", category="Tables"),
        metrics="results/metrics/best.json",
    log:
        f"{LOGS}/results/best.log",
    localrule: True
    params:
        job=step("tabulate_best", systems=pointers()),
    shell:
        RUN_STEP


rule tabulate_ablation:
    input:
        verdicts=lambda _: needs(
            "best", [p for name in ABLATIONS for p in answered(name, "verdicts.jsonl", "validation")]
        ),
        signals=[path for variant in ABLATIONS for path in answered(variant, "signals.jsonl", "validation")],
        data_table=DATA_TABLE,
    output:
        part=directory("results/ablation"),
        table="results/ablation.csv",
    log:
        f"{LOGS}/results/ablation.log",
    localrule: True
    params:
        job=step("tabulate_ablation", variants=ABLATIONS, size=lambda _: POINTER.ablation, datasets=DATASETS),
    shell:
        RUN_STEP
