# Kim et al., track 1 and its extension: SFT on pools of eight candidates, then each objective from that one start.

from itertools import product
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


def parts_of(system):
    """`rloo-002+100` is RLOO for twice the epochs, from `sft+100`, which saw 100 questions."""
    name, _, sft_size = run_of(system).partition("+")
    method, _, multiple = name.partition("-")
    return method, int(multiple or 0), sft_size


def start_of(model, system):
    if size := parts_of(system)[2]:
        return "untrained" if size == "0" else f"sft+{size}"
    return RANKERS.models[name_of(model)].start


def sft_size(w):
    size = parts_of(w.system)[2]
    return None if size == "all" else int(size) if size else sizes(w).sft


def later_questions(w):
    """After a smaller SFT, a run takes the questions that follow SFT's."""
    return (sft_size(w) or 0) if parts_of(w.system)[2] else 0


def questions_to_score(w):
    return {"train": sizes(w).after_sft, "validation": None, "test": sizes(w).test}[w.split]


def is_later_run(w):
    return parts_of(w.system)[1] > 0


def from_start(w):
    """An untrained ranker has no adapter: its seed makes it."""
    if not is_later_run(w):
        return {}
    folder = f"{RANKING}/{w.model}/{w.kind}/{start_of(w.model, w.system)}"
    weights = {} if folder.endswith("/untrained") else {"start": f"{folder}/adapter"}
    return weights | {"reference": f"{folder}/train/scores.jsonl"} | TREATMENTS.values_for(RANKER.format(**w))


def ranking_loss(w):
    return RANKING_LOSSES[parts_of(w.system)[0]] if is_later_run(w) else Objective(name="sft")


def ranker_config(model, system):
    (method, multiple, _), factor = parts_of(system), RANKERS.models[name_of(model)].rate_factor
    return RANKERS.after_sft.config_of(RANKERS.runs[method], multiple, factor) if multiple else RANKERS.sft


def reading(w):
    """The paper's ranker never sees the report."""
    return RANKERS.reading.model_copy(update={"evidence": "none"} if w.kind == "paper" else {})


def ranker_step(name, hardware, **parameters):
    return model_step(name, "ranking", hardware, reading=reading, lora=lambda _: RANKERS.lora, seed=seed, **parameters)


def runs_of(role):
    """Every run 001 comes before any run 002."""
    runs = [(name, f"{n:03}") for name, run in (RANKERS.runs if RANKERS else {}).items() for n in getattr(run, role)]
    return sorted(runs, key=lambda item: item[1])


def rankers(role, split, kinds=POOL_KINDS):
    """The paper's SFT row stands beside the model that our runs start from."""
    return [
        system(
            "ranking",
            model,
            method,
            f"{RANKING}/{model}/{kind}/{method}{f'-{run}' if run else ''}/{split}",
            run=run,
            setting=kind,
            trained=method != "untrained",
            start=entry.start if run else None,
            paper_method=method if run else "sft" if method == entry.start else "",
        )
        for name, entry in models_of("ranking").items()
        for kind in kinds
        for method, run in [("untrained", None), ("sft", None), *runs_of(role)]
        for model in (seeded([name], "ranking") if "untrained" != method or method == entry.start else [name])
        if entry.role == role
    ]


def add_treatment(model, kind, system):
    """A longer run is a variant of run 001, where there is one."""
    (method, multiple, size), folder = parts_of(system), f"{RANKING}/{model}/{kind}/"
    names = {"study": "ranking", "model": model, "method": method, "run": f"{multiple:03}", "setting": kind}
    shorter = folder + f"{method}-001"
    variant_of = shorter if multiple > 1 and shorter in TREATMENTS else None
    entry = RANKERS.runs[method].model_copy(update={"sweep": {}} if variant_of else {})
    folders = (folder + system, folder + start_of(model, system), variant_of)
    rate = ranker_config(model, system).learning_rate
    TREATMENTS.add(Treatment(names | {"sft_questions": size}, *folders, entry, rate, RANKERS.sweep))


# Every method, from each size of SFT, on the weak rankers.
FROM_SIZES = [
    (model, kind, f"{method}-001+{'all' if size is None else size}")
    for model, entry in models_of("ranking").items()
    for kind in POOL_KINDS
    for size in dict.fromkeys(RANKERS.sft_sizes)
    for method in RANKERS.runs
    if entry.role == "weak"
]
for model, entry in models_of("ranking").items():
    for kind, (method, multiple) in product(POOL_KINDS, runs_of(entry.role)):
        add_treatment(model, kind, f"{method}-{multiple}")
for from_size in FROM_SIZES:
    add_treatment(*from_size)


def picks_from_sizes(at_start):
    return [
        f"{RANKING}/{seeded_model}/{kind}/{start_of(model, own) if at_start else own}/test/picks.jsonl"
        for model, kind, own in FROM_SIZES or refuse("ranking.sft_sizes is empty; use --config protocol=full")
        for seeded_model in seeded([model], "ranking")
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
        unpack(from_start),
        **TRAIN_POOLS,
    output:
        adapter=directory(RANKER + "/adapter"),
        training=RANKER + "/training.json",
    log:
        RANKER_LOG + "/train.log",
    wildcard_constraints:
        model=RANKER_NAMES,
        system=or_trial(f"(?:sft|(?:{one_of(RANKING_LOSSES)})-(?!000)[0-9][0-9][0-9])(?:[+](?:all|[0-9]+))?"),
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
            config=lambda w: ranker_config(w.model, w.system),
            limit=lambda w: sizes(w).after_sft if is_later_run(w) else sft_size(w),
            skip=lambda w: later_questions(w) if is_later_run(w) else 0,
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
        job=ranker_step(
            "rank_pools",
            HARDWARE.rank,
            limit=questions_to_score,
            skip=lambda w: later_questions(w) if w.split == "train" else 0,
        ),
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


rule tabulate_gains:
    input:
        before=lambda _: needs("ranking", []) + picks_from_sizes(at_start=True),
        after=lambda _: picks_from_sizes(at_start=False),
        trials=[f"{RANKING}/{'/'.join(from_size)}/trials.csv" for from_size in FROM_SIZES],
        data_table=DATA_TABLE,
    output:
        table="results/gains.csv",
        figure=report("results/gains.png", category="Figures"),
    log:
        f"{LOGS}/results/gains.log",
    localrule: True
    params:
        job=step("tabulate_gains"),
    shell:
        RUN_STEP
