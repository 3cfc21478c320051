cores: all
# Two model jobs on the same cores are slower than one after the other.
resources:
  model_jobs: 1
# Stamps decide what reruns, and the workflow holds its own lock: see docs/pipeline.md.
rerun-triggers: [mtime]
rerun-incomplete: true
nolock: true
scheduler: greedy
