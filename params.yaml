# Every key is explained in docs/parameters.md.
profile: demo
data_dir: null
seed: 0
seeds: 1
protocol: short

data:
  validation_share: 0.08
  skip_records: []
  download_host: https://raw.githubusercontent.com

dpo:
  beta: 0.1
  length_alpha: 0.01

ppo: {samples: 4, passes: 2, clip: 0.2, kl_weight: 0.05, critic_learning_rate: 1.0e-3}
grpo: {samples: 4, kl_weight: 0.0}
rloo: {samples: 4}

reward: {exact: 1.0, numeric: 0.9, logic: 0.5, format: 0.3, tolerance: 0.05}

pools:
  seed: 0
  hard: {proposals: 150, sharpness: 1.4}

bandit: {episodes: 10000, epsilon: 0.5, seeds: 200, window: 500}

models:
  smollm2-135m: {id: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac}
  smollm2-1.7b: {id: HuggingFaceTB/SmolLM2-1.7B-Instruct, revision: 31b70e2e869a7173562077fd711b654946d38674}
  minilm-l6: {id: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
  all-minilm-l6: {id: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  tinybert-l2: {id: cross-encoder/ms-marco-TinyBERT-L2-v2, revision: 81d1926f67cb8eee2c2be17ca9f793c7c3bd20cc}
  mistral-7b: {id: mistralai/Mistral-7B-Instruct-v0.3, revision: e0bc86c23ce5aae1db576c8cca6f06f1f73af2db}
  llama-3.2-1b: {id: meta-llama/Llama-3.2-1B-Instruct, revision: 9213176726f574b556790deb65791e0c5aa438b6}
  llama-3.2-3b: {id: meta-llama/Llama-3.2-3B, revision: 13afe5124825b4f3751f836b40dafda64c1ed062}
  phi-3-mini: {id: microsoft/Phi-3-mini-128k-instruct, revision: a90b62ae09941edff87a90ced39ba5807e6b2ade}
  tinyllama-1.1b: {id: TinyLlama/TinyLlama-1.1B-Chat-v1.0, revision: fe8a4ea1ffedaf415f4da2f062534de366a451e6}

# A profile has these values wherever it gives none of its own.
defaults:
  evidence: {kind: selected, facts_per_turn: 5, min_score: 0.02}
  dialogue:
    runs:
      dpo: {objective: dpo, start: sft}
      idpo: {objective: dpo, start: dpo}
      idpo3: {objective: dpo, start: idpo}
      ldpo: {objective: ldpo, start: dpo, variant_of: idpo}
      dpo_long: {objective: dpo, start: sft, steps_factor: 2}
    trained_prompt: brief
    max_evidence_tokens: 256
    lora: {rank: 32, alpha: 64, dropout: 0.0}
    sft: {learning_rate: 5.0e-4, final_rate_share: 0.05, warmup_steps: 20, steps: 675, batch_size: 2}
    mining_share: 0.35
    pairs: 200
    dpo: {learning_rate: 5.0e-6, final_rate_share: 0.18, warmup_steps: 0, steps: 100, batch_size: 1}
    decoding: {max_new_tokens: 80, batch_size: 32}
    turns: {headline: null, other: 300}
    full_protocol:
      min_seeds: 3
      sweep: [5.0e-6, 1.5e-5, 5.0e-5, 1.5e-4, 5.0e-4]
      runs:
        ldpo: {sweep: {length_alpha: [0.03, 0.1, 0.3, 1.0, 3.0]}}
        ldpo_paper: {objective: ldpo, start: dpo, variant_of: idpo}
        dpo_nll: {objective: dpo_nll}
        dpo_sampled: {objective: dpo, pairs: samples}
        sft_continued: {objective: sft}
      turns: {other: 1000}
  ranking:
    runs:
      sft_continued: {objective: sft, strong: [1, 2]}
      ppo: {objective: ppo, strong: [1, 2], weak: []}
      grpo: {objective: grpo, strong: [1, 2], weak: []}
      rloo: {objective: rloo}
      dpo: {objective: dpo}
    facts: 10
    reading: {evidence: selected, max_evidence_tokens: 160}
    lora: {rank: 16, alpha: 32}
    questions:
      hard: {sft: null, after_sft: 200, test: null}
      paper: {sft: 400, after_sft: 200, test: 300}
    sft: {epochs: 1, batch_size: 4, learning_rate: 1.0e-3, final_rate_share: 0.05}
    after_sft:
      epochs: 1
      batch_size: 4
      learning_rates: {sft_continued: 1.0e-4, ppo: 1.0e-4, grpo: 1.0e-4, rloo: 1.0e-4, dpo: 1.0e-4}
      final_rate_share: 1.0
    full_protocol:
      min_seeds: 5
      sweep: [5.0e-6, 1.5e-5, 5.0e-5, 1.5e-4, 5.0e-4, 1.5e-3, 5.0e-3]
      sft_sizes: [0, 100, 500, 2000, null]
      questions:
        hard: {sft: 1000, after_sft: 1000}
        paper: {sft: 500, after_sft: 500, test: null}
  generative:
    evidence: {kind: selected, facts_per_turn: 8, min_score: 0.02}
    trained_prompt: brief
    max_evidence_tokens: 160
    lora: {rank: 16, alpha: 32, dropout: 0.0}
    sft: {learning_rate: 5.0e-4, final_rate_share: 0.05, warmup_steps: 20, steps: 200, batch_size: 4}
    grpo: {learning_rate: 1.5e-5, final_rate_share: 1.0, warmup_steps: 0, steps: 50, batch_size: 2}
    decoding: {max_new_tokens: 80, batch_size: 32}
    questions: 300
    full_protocol:
      control: true
      sweep: [1.5e-5, 5.0e-5, 1.5e-4, 5.0e-4]
  best:
    name: minilm-pointer
    encoder: minilm-l6
    layers: 3
    evidence_tokens: 128
    beam: 6
    training:
      steps: 4200
      batch_size: 16
      encoder_learning_rate: 2.0e-4
      learning_rate: 2.0e-3
      invented_share: 0.15
      unanswerable_share: 0.06
    ablation: {layers: 2, steps: 600}
  hardware:
    evidence: {threads: 4, mem_mb: 4000}
    sft: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
    mine: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
    dpo: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
    answer: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
    pools: {threads: 1, mem_mb: 3000}
    train_ranker: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 1, mem_mb: 3000}
    rank: {device: cpu, dtype: auto, quantisation: none, gpus: 0, threads: 1, mem_mb: 3000}
    best: {threads: 4, mem_mb: 6000}

profiles:
  # Generated data and a few steps: shows that the pipeline works, and nothing about the papers.
  demo:
    sample: {seed: 0, train_pages: 140, reporting_pages: 60}
    evidence: {facts_per_turn: 3}
    dialogue:
      models:
        smollm2-135m: {stands_in_for: Llama-3.2-1B-Instruct}
      hosted: {}
      lora: {rank: 16, alpha: 32}
      sft: {learning_rate: 1.0e-3, warmup_steps: 5, steps: 100, batch_size: 1}
      pairs: 6
      dpo: {learning_rate: 2.0e-5, steps: 12}
      decoding: {max_new_tokens: 40, batch_size: 16}
      turns: {headline: 80, other: 40}
    ranking:
      models:
        minilm-l6: {role: strong, stands_in_for: Llama-3.2-3B}
        all-minilm-l6: {role: weak, start: untrained, rate_factor: 10, stands_in_for: TinyLlama-1.1B}
      facts: 6
      reading: {max_evidence_tokens: 96}
      questions:
        hard: {sft: null, after_sft: 64}
        paper: {sft: 48, after_sft: 16, test: 60}
      # DPO repeats SFT's few mistakes, so this rate moves it about as far as the others.
      after_sft:
        learning_rates: {dpo: 3.0e-5}
      full_protocol:
        sft_sizes: [0, 40, null]
    generative:
      models:
        smollm2-135m: {}
      evidence: {facts_per_turn: 4}
      max_evidence_tokens: 96
      sft: {learning_rate: 1.0e-3, warmup_steps: 5, steps: 60, batch_size: 1}
      grpo: {learning_rate: 2.5e-5, steps: 6, batch_size: 1}
      decoding: {max_new_tokens: 40, batch_size: 16}
      questions: 60
    best:
      layers: 2
      training: {steps: 300}
      ablation: {layers: 1, steps: 50}
    # Its jobs are short, and two side by side finish sooner than one on two threads.
    hardware:
      evidence: {threads: 1}
      sft: {threads: 1, mem_mb: 6000}
      mine: {threads: 1, mem_mb: 6000}
      dpo: {threads: 1, mem_mb: 6000}
      answer: {threads: 1, mem_mb: 6000}
      best: {threads: 1}

  # Real data and small models.
  cpu:
    sample: null
    evidence: {}
    dialogue:
      models:
        smollm2-135m: {stands_in_for: Llama-3.2-1B-Instruct}
      hosted: {}
      # One pass over the conversations that are not set aside for mining.
      sft: {steps: 440}
      # One pass over a round's pairs.
      dpo: {batch_size: 2}
    ranking:
      min_seeds: 3
      full_protocol: {min_seeds: 5}
      models:
        minilm-l6: {role: strong, stands_in_for: Llama-3.2-3B}
        # A new head needs the rate that SFT has.
        tinybert-l2: {role: weak, start: untrained, rate_factor: 10, stands_in_for: TinyLlama-1.1B}
    generative:
      models:
        smollm2-135m: {}
      # As the sweep chose.
      grpo: {learning_rate: 5.0e-5}
    best: {}
    hardware: {}

  # The papers' models and values.
  gpu:
    sample: null
    evidence: {kind: full_report}
    dialogue:
      models:
        mistral-7b: {stands_in_for: Mistral-7B-Instruct-v0.3}
        llama-3.2-1b: {stands_in_for: Llama-3.2-1B-Instruct}
        phi-3-mini: {stands_in_for: Phi-3-mini-128k-instruct}
      hosted: {}
      trained_prompt: calculation_only
      max_evidence_tokens: 6000
      lora: {dropout: 0.05}
      sft: {learning_rate: 5.0e-6, final_rate_share: 0.22, warmup_steps: 0, steps: 1000, batch_size: 1}
      pairs: 600
      decoding: {max_new_tokens: 128, batch_size: 8}
      turns: {other: null}
    ranking:
      models:
        llama-3.2-3b: {role: strong, stands_in_for: Llama-3.2-3B}
        tinyllama-1.1b: {role: weak, start: untrained, stands_in_for: TinyLlama-1.1B}
      reading: {evidence: full_report, max_evidence_tokens: 1700}
      questions:
        hard: {sft: null, after_sft: null}
        paper: {sft: null, after_sft: null, test: null}
      sft: {epochs: 3, batch_size: 8, learning_rate: 2.0e-5}
      after_sft:
        epochs: 10
        batch_size: 8
        learning_rates: {sft_continued: 1.5e-5, ppo: 1.41e-5, grpo: 1.5e-5, rloo: 1.5e-5, dpo: 1.5e-5}
    generative:
      models:
        llama-3.2-1b: {}
      evidence: {kind: full_report}
      trained_prompt: program
      max_evidence_tokens: 6000
      sft: {learning_rate: 2.0e-5, warmup_steps: 0, steps: 2200, batch_size: 8}
      grpo: {steps: 720, batch_size: 8}
      decoding: {max_new_tokens: 128, batch_size: 8}
      questions: null
    best: {}
    hardware:
      sft: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      mine: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      dpo: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      answer: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      train_ranker: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      rank: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
