# Kim et al., track 1 and its extension: SFT on pools of eight candidates, then each objective from that one start.

from typing import get_args

from finreason.config import Baseline, Objective

RANKERS = STUDIES.get("ranking")
RANKING_LOSSES = objectives_of(PARAMS, "ranking")
RANKING = f"{ARTIFACTS}/ranking"
POOL_KINDS = ["hard", "paper"]
QUESTIONS = RANKING + "/questions/{split}.jsonl"
POOLS = ARTIFACTS + "/pools/{kind}/{split}.jsonl"
TRAIN_POOLS = {"questions": QUESTIONS.format(split="train"), "pools": ARTIFACTS + "/pools/{kind}/train.jsonl"}
RANKER = RANKING + "/{model}/{kind}/{system}"
RANKER_LOG = LOGS + "/ranking/{model}/{kind}/{system}"
RANKER_NAMES = one_of(seeded(models_of("ranking"), "ranking"))


wildcard_constraints:
    kind=one_of(POOL_KINDS),
    system="[^/]+",


def sizes(w):
    return getattr(RANKERS.questions, w.kind)


def questions_to_score(w):
    return {"train": sizes(w).after_sft, "validation": None, "test": sizes(w).test}[w.split]


def from_sft(w):
    folder = f"{RANKING}/{w.model}/{w.kind}/sft"
    return {} if w.system == "sft" else {"start": f"{folder}/adapter", "reference": f"{folder}/train/scores.jsonl"}


def ranking_loss(w):
    return Objective(name="sft") if w.system == "sft" else RANKING_LOSSES[w.system.partition("-")[0]]


def ranker_config(w):
    run, _, multiple = w.system.partition("-")
    return RANKERS.after_sft.config_of(RANKERS.runs[run], int(multiple)) if multiple else RANKERS.sft


def ranker_step(name, hardware, **parameters):
    settings = {"reading": lambda _: RANKERS.reading, "lora": lambda _: RANKERS.lora, "seed": seed}
    return model_step(name, "ranking", hardware, **settings, **parameters)


def rankers(role, split, kinds=POOL_KINDS):
    """Every run 001 comes before any run 002."""
    runs = [(name, f"{n:03}") for name, run in (RANKERS.runs if RANKERS else {}).items() for n in getattr(run, role)]
    return [
        system(
            "ranking",
            model,
            method,
            f"{RANKING}/{model}/{kind}/{method}{f'-{run}' if run else ''}/{split}",
            run=run,
            setting=kind,
            trained=method != "untrained",
        )
        for name, entry in models_of("ranking").items()
        for kind in kinds
        for method, run in [("untrained", None), ("sft", None), *sorted(runs, key=lambda item: item[1])]
        for model in ([name] if method == "untrained" else seeded([name], "ranking"))
        if entry.role == role
    ]


SYSTEMS["ranking/strong"], SYSTEMS["ranking/weak"] = rankers("strong", "test"), rankers("weak", "test")
SYSTEMS["ranking/baselines"] = [
    system("ranking", "none", baseline, f"{RANKING}/none/{kind}/{baseline}/test", setting=kind)
    for kind in (POOL_KINDS if RANKERS else [])
    for baseline in get_args(Baseline)
]
VALIDATED["ranking"] = [
    ranker | {"group": role}
    for role in ("strong", "weak")
    for ranker in rankers(role, "validation", ["hard"])
    if ranker["trained"] and ranker["run"] in (None, "001")
]


rule select_facts:
    input:
        unpack(lambda w: fact_scores("finqa", w.split)),
        split=split_file("finqa", "{split}"),
    output:
        questions=QUESTIONS,
    log:
        LOGS + "/ranking/facts-{split}.log",
    priority: TRAINING
    params:
        job=step("select_facts", count=lambda _: RANKERS.facts),
    shell:
        RUN_STEP


rule build_pools:
    input:
        train=split_file("finqa", "train"),
        held_out=split_files("finqa")[1:],
    output:
        pools=expand(POOLS, split=["train", "validation", "test"], allow_missing=True),
    log:
        LOGS + "/ranking/pools-{kind}.log",
    priority: TRAINING
    threads: threads_for(HARDWARE.pools)
    resources:
        **resources_for(HARDWARE.pools),
    params:
        job=step("build_pools", hard=lambda w: PARAMS.pools.hard if w.kind == "hard" else None, seed=PARAMS.pools.seed),
    shell:
        RUN_STEP


rule train_ranker:
    input:
        unpack(from_sft),
        **TRAIN_POOLS,
    output:
        adapter=directory(RANKER + "/adapter"),
        training=RANKER + "/training.json",
    log:
        RANKER_LOG + "/train.log",
    wildcard_constraints:
        model=RANKER_NAMES,
        system=f"sft|(?:{one_of(RANKING_LOSSES)})-(?!000)[0-9][0-9][0-9]",
    priority: TRAINING
    threads: threads_for(HARDWARE.train_ranker)
    resources:
        **resources_for(HARDWARE.train_ranker),
    params:
        job=ranker_step(
            "train_ranker",
            HARDWARE.train_ranker,
            objective=ranking_loss,
            looked_up=lambda w: [f"{OBJECTIVES['ranking']}.{ranking_loss(w).name}"],
            config=ranker_config,
            limit=lambda w: sizes(w).sft if w.system == "sft" else sizes(w).after_sft,
            reward=PARAMS.reward,
        ),
    shell:
        RUN_STEP


rule rank_pools:
    input:
        unpack(lambda w: {} if w.system == "untrained" else {"adapter": RANKER.format(**w) + "/adapter"}),
        questions=QUESTIONS,
        pools=POOLS,
    output:
        scores=RANKER + "/{split}/scores.jsonl",
    log:
        RANKER_LOG + "/rank-{split}.log",
    wildcard_constraints:
        model=RANKER_NAMES,
    threads: threads_for(HARDWARE.rank)
    resources:
        **resources_for(HARDWARE.rank),
    params:
        job=ranker_step("rank_pools", HARDWARE.rank, limit=questions_to_score),
    shell:
        RUN_STEP


rule score_baseline:
    input:
        questions=QUESTIONS,
        pools=POOLS,
        train=TRAIN_POOLS["pools"],
    output:
        scores=RANKER + "/{split}/scores.jsonl",
    log:
        RANKER_LOG + "/rank-{split}.log",
    wildcard_constraints:
        model="none",
    threads: threads_for(HARDWARE.pools)
    resources:
        **resources_for(HARDWARE.pools),
    params:
        job=step("score_baseline", baseline=lambda w: w.system, limit=questions_to_score),
    shell:
        RUN_STEP


rule judge_picks:
    input:
        questions=QUESTIONS,
        pools=POOLS,
        scores=RANKER + "/{split}/scores.jsonl",
    output:
        picks=RANKER + "/{split}/picks.jsonl",
    log:
        RANKER_LOG + "/judge-{split}.log",
    localrule: True
    params:
        job=step("judge_picks", reward=PARAMS.reward),
    shell:
        RUN_STEP
