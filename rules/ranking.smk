# Kim et al., track 1 and its extension: SFT on pools of eight candidates, then each objective from that one start.

from finreason.ranking.settings import Objective

RANKERS = PROFILE.ranking
RANKING = f"{ARTIFACTS}/ranking"
POOL_KINDS = ["hard", "paper"]
BASELINES = ["chance", "calculator", "learned_blind", "in_evidence"]

OBJECTIVES = {
    "sft_continued": Objective(name="sft"),
    "ppo": Objective(name="ppo", **dict(PARAMS.ppo)),
    "grpo": Objective(name="grpo", **dict(PARAMS.grpo)),
    "rloo": Objective(name="rloo", **dict(PARAMS.rloo)),
    "dpo": Objective(name="dpo", beta=PARAMS.dpo.beta),
}
# Run 002 has twice the epochs of run 001.
RUNS = {
    "strong": [(method, "001") for method in OBJECTIVES] + [(m, "002") for m in ("sft_continued", "ppo", "grpo")],
    "weak": [(method, "001") for method in ("sft_continued", "dpo", "rloo")],
}

QUESTIONS = DATA + "/finqa/evidence/{split}.jsonl"
POOLS = ARTIFACTS + "/pools/{kind}/{split}.jsonl"
TRAIN_POOLS = {"questions": QUESTIONS.format(split="train"), "pools": ARTIFACTS + "/pools/{kind}/train.jsonl"}
RANKER = RANKING + "/{ranker}/{kind}"


wildcard_constraints:
    ranker=one_of(replicas(RANKERS.models, RANKERS)),
    kind=one_of(POOL_KINDS),
    objective=one_of(OBJECTIVES),
    run="001|002",
    baseline=one_of(BASELINES),
    system="[^/]+",


def sizes(wildcards):
    return getattr(RANKERS.questions, wildcards.kind)


def questions_to_score(wildcards):
    return {"train": sizes(wildcards).after_sft, "validation": None, "test": sizes(wildcards).test}[wildcards.split]


def ranker_if_trained(wildcards):
    return {} if wildcards.system == "untrained" else {"adapter": f"{RANKER}/{wildcards.system}/adapter"}


def ranker_step(name, hardware, **parameters):
    model = lambda wildcards: RANKERS.models[model_of(wildcards.ranker)].pretrained
    seed = seed_of("ranker")
    return model_step(name, model, hardware, reading=RANKERS.reading, lora=RANKERS.lora, seed=seed, **parameters)


rule facts:
    input:
        train=split_files("finqa", "conversations")[0],
        held_out=split_files("finqa", "conversations")[1:],
    output:
        evidenced=split_files("finqa", "evidence"),
    log:
        f"{LOGS}/facts.log",
    threads: threads_for(HARDWARE.pools)
    resources:
        **resources_for(HARDWARE.pools),
    params:
        job=step("select_facts", count=RANKERS.facts),
    shell:
        RUN_STEP


rule pools:
    input:
        train=split_files("finqa", "conversations")[0],
        held_out=split_files("finqa", "conversations")[1:],
    output:
        pools=expand(POOLS, split=["train", "validation", "test"], allow_missing=True),
    log:
        LOGS + "/pools-{kind}.log",
    threads: threads_for(HARDWARE.pools)
    resources:
        **resources_for(HARDWARE.pools),
    params:
        job=step(
            "build_pools",
            hard=lambda wildcards: PARAMS.pools.hard if wildcards.kind == "hard" else None,
            seed=PARAMS.pools.seed,
        ),
    shell:
        RUN_STEP


rule ranker_sft:
    input:
        **TRAIN_POOLS,
    output:
        adapter=directory(RANKER + "/sft/adapter"),
        training=RANKER + "/sft/training.json",
    log:
        LOGS + "/{ranker}/{kind}/sft/train.log",
    threads: threads_for(HARDWARE.train_ranker)
    resources:
        **resources_for(HARDWARE.train_ranker),
    params:
        job=ranker_step(
            "train_ranker",
            HARDWARE.train_ranker,
            objective=Objective(name="sft"),
            course=RANKERS.sft,
            limit=lambda wildcards: sizes(wildcards).sft,
            reward=PARAMS.reward,
        ),
    shell:
        RUN_STEP


rule ranker_after_sft:
    input:
        **TRAIN_POOLS,
        start=RANKER + "/sft/adapter",
        reference=RANKER + "/sft/train/scores.jsonl",
    output:
        adapter=directory(RANKER + "/{objective}-{run}/adapter"),
        training=RANKER + "/{objective}-{run}/training.json",
    log:
        LOGS + "/{ranker}/{kind}/{objective}-{run}/train.log",
    threads: threads_for(HARDWARE.train_ranker)
    resources:
        **resources_for(HARDWARE.train_ranker),
    params:
        job=ranker_step(
            "train_ranker",
            HARDWARE.train_ranker,
            objective=lambda wildcards: OBJECTIVES[wildcards.objective],
            course=lambda wildcards: RANKERS.after_sft.course(wildcards.objective, int(wildcards.run)),
            limit=lambda wildcards: sizes(wildcards).after_sft,
            reward=PARAMS.reward,
        ),
    shell:
        RUN_STEP


rule rank:
    input:
        unpack(ranker_if_trained),
        questions=QUESTIONS,
        pools=POOLS,
    output:
        scores=RANKER + "/{system}/{split}/scores.jsonl",
    log:
        LOGS + "/{ranker}/{kind}/{system}/rank-{split}.log",
    threads: threads_for(HARDWARE.rank)
    resources:
        **resources_for(HARDWARE.rank),
    params:
        job=ranker_step("rank_pools", HARDWARE.rank, limit=questions_to_score),
    shell:
        RUN_STEP


rule baseline:
    input:
        questions=QUESTIONS,
        pools=POOLS,
        train=TRAIN_POOLS["pools"],
    output:
        scores=RANKING + "/none/{kind}/{baseline}/{split}/scores.jsonl",
    log:
        LOGS + "/none/{kind}/{baseline}/rank-{split}.log",
    threads: threads_for(HARDWARE.pools)
    resources:
        **resources_for(HARDWARE.pools),
    params:
        job=step("score_baseline", baseline=lambda wildcards: wildcards.baseline, limit=questions_to_score),
    shell:
        RUN_STEP


rule judge_picks:
    input:
        questions=QUESTIONS,
        pools=POOLS,
        scores=RANKING + "/{model}/{kind}/{system}/{split}/scores.jsonl",
    output:
        picks=RANKING + "/{model}/{kind}/{system}/{split}/picks.jsonl",
    log:
        LOGS + "/{model}/{kind}/{system}/judge-{split}.log",
    localrule: True
    params:
        job=step("judge_picks", reward=PARAMS.reward),
    shell:
        RUN_STEP
