# Each run after SFT tries its values on validation, with the first seed. The best that moved its model trains every seed.

from finreason.papers import RANKER_PUBLICATIONS, study_of

SWEPT = ["dialogue", *RANKER_PUBLICATIONS, "generative"]
RUN = ARTIFACTS + "/{run}"
# For each study: its verdicts on validation, its outputs there, and what its training changed.
TRIAL_FILES = {
    "dialogue": ("validation-own/verdicts.jsonl", "validation-own/replies.jsonl", "dose.json"),
    "generative": ("validation/verdicts.jsonl", "validation/replies.jsonl", "dose.json"),
    "ranking": ("validation/picks.jsonl", "validation/picks.jsonl", "training.json"),
}


def treatment_of(w):
    return TREATMENTS[run_of(RUN.format(**w))]


def publication_of(treatment):
    study, model = treatment.names["study"], treatment.names["model"]
    return f"{RANKERS.models[model].role}_ranker" if study == "ranking" else study


def trial_files(w):
    own = treatment_of(w)
    verdicts, outputs, dose = TRIAL_FILES[own.names["study"]]
    return {
        "values": [file for trial in own.trials for file in TREATMENTS.values_for(trial).values()],
        "verdicts": [f"{trial}/{verdicts}" for trial in own.trials],
        "outputs": [f"{trial}/{outputs}" for trial in own.trials],
        "doses": [f"{trial}/{dose}" for trial in own.trials],
        "start": f"{own.start}/{verdicts}",
        "compared": f"{own.variant_of or own.start}/{outputs}",
    }


def trial_names(w):
    own = treatment_of(w)
    return own.names | {"start": Path(own.start).name, "compared_with": Path(own.variant_of or own.start).name}


rule set_trial:
    input:
        unpack(lambda w: TREATMENTS.inherited_by(RUN.format(**w))),
    output:
        trial=RUN + "/values.json",
    log:
        LOGS + "/{run}/values.log",
    wildcard_constraints:
        run=f"[^~]+{TRIAL}",
    priority: LONGEST_CHAIN
    localrule: True
    params:
        job=step("set_trial", own=lambda w: treatment_of(w).trials[RUN.format(**w)]),
    shell:
        RUN_STEP


rule measure_on_pairs:
    input:
        unpack(for_preferences),
        adapter=METHOD + "/adapter",
    output:
        dose=METHOD + "/dose.json",
    log:
        METHOD_LOG + "/measure.log",
    wildcard_constraints:
        study="dialogue",
    threads: threads_for(HARDWARE.answer)
    resources:
        **resources_for(HARDWARE.answer),
    params:
        job=preference_step("measure_on_pairs", HARDWARE.answer),
    shell:
        RUN_STEP


rule measure_on_questions:
    input:
        unpack(after_generative_sft),
        adapter=METHOD + "/adapter",
    output:
        dose=METHOD + "/dose.json",
    log:
        METHOD_LOG + "/measure.log",
    wildcard_constraints:
        study="generative",
    threads: threads_for(HARDWARE.answer)
    resources:
        **resources_for(HARDWARE.answer),
    params:
        job=generation_step(
            "measure_on_questions",
            HARDWARE.answer,
            decoding=setting("decoding"),
            reward=lambda w: PARAMS.reward if run_of(w.method) == "grpo" else None,
            config=setting("grpo"),
        ),
    shell:
        RUN_STEP


rule choose_trial:
    input:
        unpack(trial_files),
    output:
        chosen=RUN + "/values.json",
        table=RUN + "/trials.csv",
    log:
        LOGS + "/{run}/choose.log",
    wildcard_constraints:
        run="[^~]+",
    priority: LONGEST_CHAIN
    localrule: True
    params:
        job=step("choose_trial", names=trial_names, rate=lambda w: treatment_of(w).rate),
    shell:
        RUN_STEP


rule tabulate_trials:
    input:
        trials=lambda w: needs(
            study_of(w.swept),
            [f"{folder}/trials.csv" for folder, own in TREATMENTS.items() if publication_of(own) == w.swept],
        ),
        data_table=DATA_TABLE,
    output:
        table="results/sweeps/{swept}.csv",
    log:
        LOGS + "/results/sweeps-{swept}.log",
    wildcard_constraints:
        swept=one_of(SWEPT),
    localrule: True
    params:
        job=step("tabulate_trials", dataset=lambda w: DATASET_OF[study_of(w.swept)]),
    shell:
        RUN_STEP
