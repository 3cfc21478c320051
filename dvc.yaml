# The Snakemake rules are the only graph. Their stamps decide what reruns, so DVC always calls them
# and deletes nothing first.
stages:
  pipeline:
    cmd: PATH="$PATH:.venv/bin" snakemake
    always_changed: true
    outs:
      - artifacts: {persist: true}
      - results/table1.csv: {cache: false, persist: true}
      - results/table2.csv: {cache: false, persist: true}
      - results/table3.csv: {cache: false, persist: true}
      - results/generative.csv: {cache: false, persist: true}
      - results/errors.csv: {cache: false, persist: true}
      - results/errors.png: {cache: false, persist: true}
      - results/data.csv: {cache: false, persist: true}
      - results/bandit.csv: {cache: false, persist: true}
      - results/bandit-seeds.csv: {cache: false, persist: true}
      - results/figure2.png: {cache: false, persist: true}
      - results/figure3.png: {cache: false, persist: true}
      - results/dialogue: {cache: false, persist: true}
      - results/prompts: {cache: false, persist: true}
      - results/hybrid: {cache: false, persist: true}
      - results/generative: {cache: false, persist: true}
      - results/ranking: {cache: false, persist: true}
    metrics:
      - results/metrics/table1.json: {cache: false, persist: true}
      - results/metrics/table2.json: {cache: false, persist: true}
      - results/metrics/table3.json: {cache: false, persist: true}
      - results/metrics/generative.json: {cache: false, persist: true}
params:
  - params.yaml
