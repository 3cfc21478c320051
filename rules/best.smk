# Beyond the papers: one small model for both datasets, which points at a report's numbers.

from typing import get_args

from finreason.answering.settings import Design, Part

POINTER = PROFILE.best
BEST = f"{ARTIFACTS}/best"
# An ablation is a shorter run of a shallower model, with all parts or without one.
ABLATIONS = ["all_parts", *(f"without_{part}" for part in get_args(Part) if part != "finqa_questions" or DATASETS[1:])]


wildcard_constraints:
    variant=one_of(["full", *ABLATIONS]),
    dataset=one_of(DATASETS),


def design(wildcards):
    return Design(
        encoder=POINTER.encoder,
        layers=POINTER.layers if wildcards.variant == "full" else POINTER.ablation.layers,
        evidence_tokens=POINTER.evidence_tokens,
        beam=POINTER.beam,
        without=wildcards.variant.partition("without_")[2] or None,
    )


def course(wildcards):
    steps = POINTER.training.steps if wildcards.variant == "full" else POINTER.ablation.steps
    return POINTER.training.model_copy(update={"steps": steps})


def answered(variant, name, split=None):
    """For each dataset; by default on its reporting split."""
    return [f"{BEST}/{variant}/{dataset}/{split or REPORTING_SPLIT[dataset]}/{name}" for dataset in DATASETS]


rule train_best:
    input:
        train=[split_files(dataset, "conversations")[0] for dataset in DATASETS],
    output:
        weights=directory(BEST + "/{variant}/weights"),
        curve=BEST + "/{variant}/curve.jsonl",
    log:
        LOGS + "/best/{variant}/train.log",
    threads: threads_for(HARDWARE.best)
    resources:
        **resources_for(HARDWARE.best),
    params:
        job=step("train_best", design=design, course=course, seed=PARAMS.seed),
    shell:
        RUN_STEP


rule answer_best:
    input:
        weights=BEST + "/{variant}/weights",
        split=DATA + "/{dataset}/conversations/{split}.jsonl",
    output:
        replies=BEST + "/{variant}/{dataset}/{split}/replies.jsonl",
        shown=BEST + "/{variant}/{dataset}/{split}/shown.jsonl",
        signals=BEST + "/{variant}/{dataset}/{split}/signals.jsonl",
    log:
        LOGS + "/best/{variant}/answer-{dataset}-{split}.log",
    # One question at a time is too little work to share.
    threads: 1
    resources:
        **resources_for(HARDWARE.best.model_copy(update={"threads": 1})),
    params:
        job=step("answer_best"),
    shell:
        RUN_STEP


rule score_best:
    input:
        replies=rules.answer_best.output.replies,
        split=rules.answer_best.output.shown,
    output:
        predictions=BEST + "/{variant}/{dataset}/{split}/predictions.json",
        verdicts=BEST + "/{variant}/{dataset}/{split}/verdicts.jsonl",
    log:
        LOGS + "/best/{variant}/score-{dataset}-{split}.log",
    localrule: True
    params:
        job=step("score_replies", prompt="calculation_only", history="own"),
    shell:
        RUN_STEP
