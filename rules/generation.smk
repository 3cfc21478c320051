# Models that write programs.
# Yadav et al. (`dialogue`): three prompts, then SFT, then DPO on the model's own failures; and hosted models.
# Kim et al.'s first approach (`generative`): SFT, then GRPO with Equation 2 as the reward.

from finreason.config import INSTRUCTIONS, Calls, Endpoint, Run

DIALOGUE, GENERATIVE = STUDIES.get("dialogue"), STUDIES.get("generative")
RUNS, HOSTED = (DIALOGUE.runs, DIALOGUE.hosted) if DIALOGUE else ({}, {})
GENERATIVE_RUNS = ["sft_continued", "grpo"] if GENERATIVE and GENERATIVE.control else ["grpo"]
PREFERENCE_LOSSES = objectives_of(PARAMS, "dialogue")
METHOD = ARTIFACTS + "/{study}/{model}/{method}"
METHOD_LOG = LOGS + "/{study}/{model}/{method}"
# Outside all that DVC or a run clears, so that no reply is paid for twice.
SAVED_REPLIES = checkout_root(Path.cwd()) / "hosted-replies"


wildcard_constraints:
    study="dialogue|generative",
    model="[^/]+",
    # A method replies with a calculation, unless another prompt follows its name.
    method=one_of(["zero_shot", "zero_shot-final_answer", "zero_shot-hybrid", "untrained"])
    + "|"
    + or_trial(one_of(["sft", "sft-final_answer", "sft_continued", "grpo", *RUNS])),
    scored="(?:train|validation|dev|test)(?:-own|-gold)?",


def setting(name):
    return lambda w: getattr(STUDIES[w.study], name)


def is_trained(method):
    return not method.startswith("zero_shot-") and method not in ("zero_shot", "untrained")


def prompt_of(method):
    return run_of(method).partition("-")[2] or "calculation_only"


def history(w):
    return w.scored.partition("-")[2] or "own"


def own_replies(w):
    own = f"{METHOD.format(**w)}/{w.scored.removesuffix('-gold')}-own/replies.jsonl"
    return {"own_replies": own} if history(w) == "gold" else {}


def target(w):
    return "answer" if prompt_of(w.method) == "final_answer" else "program"


def instructions(w):
    name = "program" if w.study == "generative" else prompt_of(w.method)
    if is_trained(w.method) and STUDIES[w.study].trained_prompt == "brief":
        name = "brief_final_answer" if name == "final_answer" else "brief"
    return INSTRUCTIONS / f"{name}.txt"


def evidence_of(study):
    return PROFILE.evidence if study == "dialogue" else GENERATIVE.evidence


def shown_to_model(w):
    kind = "reports" if w.study == "dialogue" and w.model in HOSTED and HOSTED[w.model].full_report else "evidence"
    return f"{ARTIFACTS}/{w.study}/{kind}/{w.get('scored', 'train').partition('-')[0]}.jsonl"


def train_pages(purpose):
    """Failures are mined on pages that SFT has not seen, unless none are set aside."""
    own = f"{ARTIFACTS}/dialogue/{purpose}-pages/train.jsonl"
    return lambda w: own if w.study == "dialogue" and DIALOGUE.mining_share else shown_to_model(w)


def turns(w):
    if w.scored.startswith("validation"):
        return None
    if w.study == "generative":
        return GENERATIVE.questions
    return DIALOGUE.turns.headline if is_trained(w.method) and history(w) == "own" else DIALOGUE.turns.other


def generation_step(name, hardware, **parameters):
    return model_step(name, None, hardware, max_evidence_tokens=setting("max_evidence_tokens"), **parameters)


def tuned_values(w):
    return TREATMENTS.values_for(METHOD.format(**w))


def for_preferences(w):
    run = RUNS[run_of(w.method)]
    start = f"{ARTIFACTS}/dialogue/{w.model}/{run.start}"
    shown = {"train": train_pages("mining")(w), "instructions": instructions(w)}
    return shown | {"start": f"{start}/adapter", "pairs": f"{start}/{run.pairs}.jsonl"} | tuned_values(w)


def preference_step(name, hardware):
    return generation_step(
        name,
        hardware,
        objective=lambda w: PREFERENCE_LOSSES[run_of(w.method)],
        looked_up=lambda w: [f"{OBJECTIVES['dialogue']}.{RUNS[run_of(w.method)].objective}"],
        config=lambda w: DIALOGUE.config_of(RUNS[run_of(w.method)]),
        seed=seed,
    )


def after_generative_sft(w):
    start = f"{ARTIFACTS}/generative/{w.model}/sft/adapter"
    return {"train": shown_to_model(w), "instructions": instructions(w), "start": start}


def generators(study, methods, split, histories=("own",)):
    """A hosted model has only the zero-shot rows, on its own history."""
    return [
        system(
            study,
            model,
            method.partition("-")[0],
            f"{ARTIFACTS}/{study}/{model}/{method}/{split}" + (f"-{history}" if study == "dialogue" else ""),
            prompt=prompt_of(method),
            setting=history,
            trained=is_trained(method) and history == "own",
        )
        for name in models_of(study) | (HOSTED if study == "dialogue" else {})
        for history in histories
        for method in methods
        for model in (seeded([name], study) if is_trained(method) else [name])
        if name in models_of(study) or (not is_trained(method) and history == "own")
    ]


SYSTEMS["dialogue"] = generators("dialogue", ["zero_shot", "sft", *RUNS], "dev", ["own", "gold"])
SYSTEMS["prompts"] = generators("dialogue", ["zero_shot-final_answer", "zero_shot", "sft-final_answer", "sft"], "dev")
SYSTEMS["hybrid"] = generators("dialogue", ["zero_shot-hybrid"], "dev")
SYSTEMS["generative"] = generators("generative", ["untrained", "sft", *GENERATIVE_RUNS], "test")
VALIDATED["dialogue"] = generators("dialogue", ["sft", *RUNS], "validation")
VALIDATED["generative"] = generators("generative", ["sft", *GENERATIVE_RUNS], "validation")

for model in models_of("dialogue"):
    for method, entry in RUNS.items():
        folders = (name and f"{ARTIFACTS}/dialogue/{model}/{name}" for name in (method, entry.start, entry.variant_of))
        names = {"study": "dialogue", "model": model, "method": method, "setting": "own"}
        TREATMENTS.add(Treatment(names, *folders, entry, DIALOGUE.config_of(entry).learning_rate, DIALOGUE.sweep))
for model in models_of("generative"):
    for method in GENERATIVE_RUNS:
        folders = (f"{ARTIFACTS}/generative/{model}/{name}" for name in (method, "sft"))
        names = {"study": "generative", "model": model, "method": method, "setting": "own"}
        entry = Run(objective=method)
        TREATMENTS.add(Treatment(names, *folders, None, entry, GENERATIVE.grpo.learning_rate, GENERATIVE.sweep))


def evidence_settings(w):
    return FullReport(kind="full_report") if w.shown == "reports" else evidence_of(w.study)


rule select_evidence:
    input:
        unpack(lambda w: fact_scores(DATASET_OF[w.study], w.split) if evidence_settings(w).kind == "selected" else {}),
        split=lambda w: split_file(DATASET_OF[w.study], w.split),
    output:
        evidenced=ARTIFACTS + "/{study}/{shown,evidence|reports}/{split}.jsonl",
    log:
        LOGS + "/{study}/{shown}-{split}.log",
    priority: LONGEST_CHAIN
    params:
        job=step("select_evidence", settings=evidence_settings),
    shell:
        RUN_STEP


rule split_train:
    input:
        train=f"{ARTIFACTS}/dialogue/evidence/train.jsonl",
    output:
        for_sft=f"{ARTIFACTS}/dialogue/sft-pages/train.jsonl",
        for_mining=f"{ARTIFACTS}/dialogue/mining-pages/train.jsonl",
    log:
        f"{LOGS}/dialogue/split-train.log",
    priority: LONGEST_CHAIN
    localrule: True
    params:
        job=step("split_train", share=lambda _: DIALOGUE.mining_share),
    shell:
        RUN_STEP


rule train_sft:
    input:
        unpack(lambda w: fact_scores(DATASET_OF[w.study], "dev") if evidence_of(w.study).kind == "selected" else {}),
        train=train_pages("sft"),
        instructions=instructions,
    output:
        adapter=directory(METHOD + "/adapter"),
        curve=METHOD + "/curve.jsonl",
    log:
        METHOD_LOG + "/train.log",
    wildcard_constraints:
        method="sft|sft-final_answer",
    priority: LONGEST_CHAIN
    threads: threads_for(HARDWARE.sft)
    resources:
        **resources_for(HARDWARE.sft),
    params:
        job=generation_step(
            "train_sft",
            HARDWARE.sft,
            evidence=lambda w: evidence_of(w.study),
            target=target,
            generated_data=GENERATED_DATA,
            lora=setting("lora"),
            config=setting("sft"),
            seed=seed,
        ),
    shell:
        RUN_STEP


rule mine_failures:
    input:
        train=train_pages("mining"),
        instructions=instructions,
        adapter=METHOD + "/adapter",
    output:
        pairs=METHOD + "/{pairs,failures|samples}.jsonl",
    log:
        METHOD_LOG + "/mine-{pairs}.log",
    priority: LONGEST_CHAIN
    threads: threads_for(HARDWARE.mine)
    resources:
        **resources_for(HARDWARE.mine),
    params:
        job=generation_step(
            "mine_failures",
            HARDWARE.mine,
            decoding=setting("decoding"),
            wanted=setting("pairs"),
            seed=seed,
            after=lambda w: w.method,
            sampled=lambda w: w.pairs == "samples",
        ),
    shell:
        RUN_STEP


rule train_dpo:
    input:
        unpack(for_preferences),
    output:
        adapter=directory(METHOD + "/adapter"),
        curve=METHOD + "/curve.jsonl",
    log:
        METHOD_LOG + "/train.log",
    wildcard_constraints:
        study="dialogue",
        method=or_trial(one_of(RUNS)),
    priority: LONGEST_CHAIN
    threads: threads_for(HARDWARE.dpo)
    resources:
        **resources_for(HARDWARE.dpo),
    params:
        job=preference_step("train_dpo", HARDWARE.dpo),
    shell:
        RUN_STEP


rule train_control:
    input:
        unpack(after_generative_sft),
        unpack(tuned_values),
    output:
        adapter=directory(METHOD + "/adapter"),
        curve=METHOD + "/curve.jsonl",
    log:
        METHOD_LOG + "/train.log",
    wildcard_constraints:
        study="generative",
        method=or_trial("sft_continued"),
    priority: TRAINING
    threads: threads_for(HARDWARE.sft)
    resources:
        **resources_for(HARDWARE.sft),
    params:
        job=generation_step("train_control", HARDWARE.sft, config=setting("grpo"), seed=seed),
    shell:
        RUN_STEP


rule train_grpo:
    input:
        unpack(after_generative_sft),
        unpack(tuned_values),
    output:
        adapter=directory(METHOD + "/adapter"),
        curve=METHOD + "/curve.jsonl",
    log:
        METHOD_LOG + "/train.log",
    wildcard_constraints:
        study="generative",
        method=or_trial("grpo"),
    priority: TRAINING
    threads: threads_for(HARDWARE.sft)
    resources:
        **resources_for(HARDWARE.sft),
    params:
        job=generation_step(
            "train_grpo",
            HARDWARE.sft,
            **dict(PARAMS.grpo),
            reward=PARAMS.reward,
            max_new_tokens=lambda _: GENERATIVE.decoding.max_new_tokens,
            config=setting("grpo"),
            seed=seed,
        ),
    shell:
        RUN_STEP


rule answer_conversations:
    input:
        unpack(lambda w: {"adapter": METHOD.format(**w) + "/adapter"} if is_trained(w.method) else {}),
        unpack(own_replies),
        split=shown_to_model,
        instructions=instructions,
    output:
        replies=METHOD + "/{scored}/replies.jsonl",
    log:
        METHOD_LOG + "/answer-{scored}.log",
    wildcard_constraints:
        model=one_of(name for study in ("dialogue", "generative") for name in seeded(models_of(study), study)),
    threads: threads_for(HARDWARE.answer)
    resources:
        **resources_for(HARDWARE.answer),
    params:
        job=generation_step(
            "answer_conversations",
            HARDWARE.answer,
            target=target,
            decoding=setting("decoding"),
            turns=turns,
        ),
    shell:
        RUN_STEP


rule ask_hosted:
    input:
        split=shown_to_model,
        instructions=instructions,
    output:
        replies=METHOD + "/{scored}/replies.jsonl",
    log:
        METHOD_LOG + "/answer-{scored}.log",
    wildcard_constraints:
        study="dialogue",
        model=one_of(HOSTED),
        method="zero_shot[^/]*",
        scored="[a-z]+-own",
    localrule: True
    resources:
        hosted_jobs=1,
    params:
        job=step(
            "ask_hosted",
            entry=lambda w: w.model,
            endpoint=lambda w: HOSTED[w.model].narrowed(Endpoint),
            turns=turns,
            unstamped=lambda w: {"calls": HOSTED[w.model].narrowed(Calls), "saved": SAVED_REPLIES},
        ),
    shell:
        RUN_STEP


rule score_replies:
    input:
        replies=METHOD + "/{scored}/replies.jsonl",
        split=shown_to_model,
    output:
        predictions=METHOD + "/{scored}/predictions.json",
        verdicts=METHOD + "/{scored}/verdicts.jsonl",
    log:
        METHOD_LOG + "/score-{scored}.log",
    localrule: True
    params:
        job=step("score_replies", prompt=lambda w: prompt_of(w.method), history=history),
    shell:
        RUN_STEP
