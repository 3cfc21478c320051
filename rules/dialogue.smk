# Yadav et al., Experiment 2: SFT, then DPO on the model's own failures.

from finreason.dialogue.settings import PROMPTS

STUDY = PROFILE.dialogue
DIALOGUE = f"{ARTIFACTS}/dialogue"
TRAIN = f"{DATA}/convfinqa/evidence/train.jsonl"

# Each method starts from a model, mines that model's failures and takes it as its reference.
PREFERENCE_METHODS = {
    "dpo": {"start": "sft", "rounds_of_steps": 1, "length_alpha": 0},
    "idpo": {"start": "dpo", "rounds_of_steps": 1, "length_alpha": 0},
    "ldpo": {"start": "dpo", "rounds_of_steps": 1, "length_alpha": PARAMS.dpo.length_alpha},
    "dpo_long": {"start": "sft", "rounds_of_steps": 2, "length_alpha": 0},
}
METHODS = ["zero_shot", "sft", *PREFERENCE_METHODS]
HEADLINE_METHODS = ["sft", "dpo", "idpo", "ldpo"]


wildcard_constraints:
    method="|".join(METHODS),
    history="own|gold",


def pretrained(wildcards):
    return STUDY.models[wildcards.model].pretrained


def instructions(wildcards):
    name = "calculation_only" if wildcards.get("method") == "zero_shot" else STUDY.trained_prompt
    return PROMPTS / f"{name}.txt"


def adapter_if_trained(wildcards):
    return (
        {}
        if wildcards.method == "zero_shot"
        else {"adapter": f"{DIALOGUE}/{wildcards.model}/{wildcards.method}/adapter"}
    )


def from_start(name):
    return lambda wildcards: f"{DIALOGUE}/{wildcards.model}/{PREFERENCE_METHODS[wildcards.method]['start']}/{name}"


def dpo_loss(wildcards):
    return {"beta": PARAMS.dpo.beta, "length_alpha": PREFERENCE_METHODS[wildcards.method]["length_alpha"]}


def dpo_schedule(wildcards):
    steps = STUDY.dpo.steps * PREFERENCE_METHODS[wildcards.method]["rounds_of_steps"]
    return STUDY.dpo.model_copy(update={"steps": steps})


def turns(wildcards):
    if wildcards.split == "validation":
        return None
    is_headline = wildcards.method in HEADLINE_METHODS and wildcards.history == "own"
    return STUDY.turns.headline if is_headline else STUDY.turns.other


def model_step(name, hardware, **parameters):
    return step(
        name, model=pretrained, numerics=hardware.numerics, max_evidence_tokens=STUDY.max_evidence_tokens, **parameters
    )


rule sft:
    input:
        train=TRAIN,
        instructions=instructions,
    output:
        adapter=directory(DIALOGUE + "/{model}/sft/adapter"),
        curve=DIALOGUE + "/{model}/sft/curve.jsonl",
    log:
        LOGS + "/{model}/sft/train.log",
    threads: threads_for(HARDWARE.sft)
    resources:
        **resources_for(HARDWARE.sft),
    params:
        job=model_step("train_sft", HARDWARE.sft, lora=STUDY.lora, schedule=STUDY.sft, seed=PARAMS.seed),
    shell:
        RUN_STEP


rule mine:
    input:
        train=TRAIN,
        instructions=instructions,
        adapter=DIALOGUE + "/{model}/{method}/adapter",
    output:
        pairs=DIALOGUE + "/{model}/{method}/failures.jsonl",
    log:
        LOGS + "/{model}/{method}/mine.log",
    threads: threads_for(HARDWARE.mine)
    resources:
        **resources_for(HARDWARE.mine),
    params:
        job=model_step(
            "mine_failures",
            HARDWARE.mine,
            decoding=STUDY.decoding,
            wanted=STUDY.pairs,
            seed=PARAMS.seed,
            after=lambda wildcards: wildcards.method,
        ),
    shell:
        RUN_STEP


rule dpo:
    input:
        train=TRAIN,
        instructions=instructions,
        start=from_start("adapter"),
        pairs=from_start("failures.jsonl"),
    output:
        adapter=directory(DIALOGUE + "/{model}/{method}/adapter"),
        curve=DIALOGUE + "/{model}/{method}/curve.jsonl",
    log:
        LOGS + "/{model}/{method}/train.log",
    wildcard_constraints:
        method="|".join(PREFERENCE_METHODS),
    threads: threads_for(HARDWARE.dpo)
    resources:
        **resources_for(HARDWARE.dpo),
    params:
        job=model_step("train_dpo", HARDWARE.dpo, loss=dpo_loss, schedule=dpo_schedule, seed=PARAMS.seed),
    shell:
        RUN_STEP


rule answer:
    input:
        unpack(adapter_if_trained),
        split=DATA + "/convfinqa/evidence/{split}.jsonl",
        instructions=instructions,
    output:
        replies=DIALOGUE + "/{model}/{method}/{split}-{history}/replies.jsonl",
    log:
        LOGS + "/{model}/{method}/answer-{split}-{history}.log",
    threads: threads_for(HARDWARE.answer)
    resources:
        **resources_for(HARDWARE.answer),
    params:
        job=model_step(
            "answer_conversations",
            HARDWARE.answer,
            decoding=STUDY.decoding,
            history=lambda wildcards: wildcards.history,
            turns=turns,
        ),
    shell:
        RUN_STEP


rule score:
    input:
        replies=DIALOGUE + "/{model}/{method}/{split}-{history}/replies.jsonl",
        triples=DATA + "/convfinqa/triples/{split}.jsonl",
    output:
        predictions=DIALOGUE + "/{model}/{method}/{split}-{history}/predictions.json",
        verdicts=DIALOGUE + "/{model}/{method}/{split}-{history}/verdicts.jsonl",
    log:
        LOGS + "/{model}/{method}/score-{split}-{history}.log",
    params:
        job=step("score_replies"),
    shell:
        RUN_STEP
