# Each stage calls the Snakemake rules, which are the only graph. Their stamps decide what reruns inside a stage,
# so DVC deletes no output first. The last stage walks the whole graph, and finds whatever a stage does not list.
stages:
  data:
    cmd: PATH="$PATH:.venv/bin" snakemake data
    deps:
      - rules/data.smk
      - src/finreason/data
    params:
      - profile
      - data_dir
      - data
      - profiles.${profile}.sample
    outs:
      - artifacts/${profile}/data: {persist: true}
  dialogue:
    cmd: PATH="$PATH:.venv/bin" snakemake dialogue
    deps:
      - artifacts/${profile}/data
      - rules/generation.smk
      - src/finreason/generation
      - src/finreason/models
      - src/finreason/program
    params:
      - seed
      - seeds
      - protocol
      - models
      - dpo.beta
      - dpo.length_alpha
      - defaults.dialogue
      - profiles.${profile}.dialogue
      - defaults.evidence
      - profiles.${profile}.evidence
      - defaults.hardware
      - profiles.${profile}.hardware
    outs:
      - artifacts/${profile}/dialogue: {persist: true}
    metrics:
      - results/metrics/validation/dialogue.json: {cache: false, persist: true}
  ranking:
    cmd: PATH="$PATH:.venv/bin" snakemake ranking
    deps:
      - artifacts/${profile}/data
      - rules/ranking.smk
      - src/finreason/ranking
      - src/finreason/models
      - src/finreason/program
    params:
      - seed
      - seeds
      - protocol
      - models
      - dpo.beta
      - ppo
      - grpo
      - rloo
      - reward
      - pools
      - defaults.ranking
      - profiles.${profile}.ranking
      - defaults.hardware
      - profiles.${profile}.hardware
    outs:
      - artifacts/${profile}/pools: {persist: true}
      - artifacts/${profile}/ranking: {persist: true}
    metrics:
      - results/metrics/validation/ranking.json: {cache: false, persist: true}
  generative:
    cmd: PATH="$PATH:.venv/bin" snakemake generative
    deps:
      - artifacts/${profile}/data
      - rules/generation.smk
      - src/finreason/generation
      - src/finreason/models
      - src/finreason/program
    params:
      - seed
      - seeds
      - protocol
      - models
      - grpo
      - reward
      - defaults.generative
      - profiles.${profile}.generative
      - defaults.hardware
      - profiles.${profile}.hardware
    outs:
      - artifacts/${profile}/generative: {persist: true}
    metrics:
      - results/metrics/validation/generative.json: {cache: false, persist: true}
  bandit:
    cmd: PATH="$PATH:.venv/bin" snakemake bandit
    deps:
      - artifacts/${profile}/data
      - rules/bandit.smk
      - src/finreason/bandit.py
    params:
      - seed
      - bandit
    outs:
      - artifacts/${profile}/bandit: {persist: true}
  best:
    cmd: PATH="$PATH:.venv/bin" snakemake best
    deps:
      - artifacts/${profile}/data
      - rules/best.smk
      - src/finreason/pointer
      - src/finreason/models
      - src/finreason/program
    params:
      - seed
      - seeds
      - models
      - defaults.best
      - profiles.${profile}.best
    outs:
      - artifacts/${profile}/best: {persist: true}
    metrics:
      - results/metrics/validation/best.json: {cache: false, persist: true}
  report:
    cmd: PATH="$PATH:.venv/bin" snakemake
    always_changed: true
    deps:
      - artifacts/${profile}/dialogue
      - artifacts/${profile}/ranking
      - artifacts/${profile}/generative
      - artifacts/${profile}/bandit
      - artifacts/${profile}/best
    outs:
      - artifacts/${profile}/report: {persist: true}
    metrics:
      - results/metrics/source.json: {cache: false, persist: true}

artifacts:
  best: {type: model, path: "artifacts/${profile}/best/model"}
  dialogue-sft: {type: model, path: "artifacts/${profile}/dialogue/smollm2-135m/sft/adapter"}
  dialogue-dpo: {type: model, path: "artifacts/${profile}/dialogue/smollm2-135m/dpo/adapter"}
  dialogue-idpo: {type: model, path: "artifacts/${profile}/dialogue/smollm2-135m/idpo/adapter"}
  dialogue-ldpo: {type: model, path: "artifacts/${profile}/dialogue/smollm2-135m/ldpo/adapter"}
  generative-grpo: {type: model, path: "artifacts/${profile}/generative/smollm2-135m/grpo/adapter"}
  ranker-sft: {type: model, path: "artifacts/${profile}/ranking/minilm-l6/hard/sft/adapter"}

plots:
  - artifacts/${profile}/report/dialogue/part/dialogue/curves: {x: step, y: loss}
  - artifacts/${profile}/report/generative/part/generative/curves: {x: step, y: loss}
  - artifacts/${profile}/report/ranking/strong/part/strong/curves: {x: step, y: reward}
  - artifacts/${profile}/report/ranking/weak/part/weak/curves: {x: step, y: reward}
  - artifacts/${profile}/report/best/part/best/curves: {x: step, y: loss}
