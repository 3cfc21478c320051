# Every key is explained in docs/parameters.md.
profile: demo
data_dir: null
seed: 0

data:
  validation_share: 0.08
  skip_records: []
  download_host: https://raw.githubusercontent.com

dpo:
  beta: 0.1
  length_alpha: 0.01

profiles:
  # Generated data and a few steps: shows that the pipeline works, and nothing about the papers.
  demo:
    sample: {seed: 0, train_pages: 140, reporting_pages: 24}
    evidence: {kind: selected, facts_per_turn: 3, min_score: 0.02}
    dialogue:
      models:
        smollm2-135m:
          id: HuggingFaceTB/SmolLM2-135M-Instruct
          revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
          stands_in_for: Llama-3.2-1B-Instruct
      trained_prompt: brief
      max_evidence_tokens: 256
      lora: {rank: 16, alpha: 32, dropout: 0.0}
      sft: {learning_rate: 1.0e-3, final_rate_share: 0.05, warmup_steps: 5, steps: 100, batch_size: 1}
      pairs: 16
      dpo: {learning_rate: 5.0e-6, final_rate_share: 0.18, warmup_steps: 0, steps: 8, batch_size: 1}
      decoding: {max_new_tokens: 40, batch_size: 16}
      turns: {headline: 80, other: 40}
    hardware:
      evidence: {threads: 4, mem_mb: 4000}
      sft: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 6000}
      mine: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 6000}
      dpo: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 6000}
      answer: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 6000}

  # Real data and a small model.
  cpu:
    sample: null
    evidence: {kind: selected, facts_per_turn: 5, min_score: 0.02}
    dialogue:
      models:
        smollm2-135m:
          id: HuggingFaceTB/SmolLM2-135M-Instruct
          revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
          stands_in_for: Llama-3.2-1B-Instruct
      trained_prompt: brief
      max_evidence_tokens: 256
      lora: {rank: 32, alpha: 64, dropout: 0.0}
      sft: {learning_rate: 5.0e-4, final_rate_share: 0.05, warmup_steps: 20, steps: 675, batch_size: 2}
      pairs: 200
      dpo: {learning_rate: 5.0e-6, final_rate_share: 0.18, warmup_steps: 0, steps: 100, batch_size: 1}
      decoding: {max_new_tokens: 80, batch_size: 32}
      turns: {headline: null, other: 300}
    hardware:
      evidence: {threads: 4, mem_mb: 4000}
      sft: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
      mine: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
      dpo: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}
      answer: {device: cpu, dtype: float32, quantisation: none, gpus: 0, threads: 4, mem_mb: 8000}

  # The paper's models and values.
  gpu:
    sample: null
    evidence: {kind: full_report}
    dialogue:
      models:
        mistral-7b:
          id: mistralai/Mistral-7B-Instruct-v0.3
          revision: e0bc86c23ce5aae1db576c8cca6f06f1f73af2db
          stands_in_for: Mistral-7B-Instruct-v0.3
        llama-3.2-1b:
          id: meta-llama/Llama-3.2-1B-Instruct
          revision: 9213176726f574b556790deb65791e0c5aa438b6
          stands_in_for: Llama-3.2-1B-Instruct
        phi-3-mini:
          id: microsoft/Phi-3-mini-128k-instruct
          revision: a90b62ae09941edff87a90ced39ba5807e6b2ade
          stands_in_for: Phi-3-mini-128k-instruct
      trained_prompt: calculation_only
      max_evidence_tokens: 6000
      lora: {rank: 32, alpha: 64, dropout: 0.05}
      sft: {learning_rate: 5.0e-6, final_rate_share: 0.22, warmup_steps: 0, steps: 1000, batch_size: 1}
      pairs: 600
      dpo: {learning_rate: 5.0e-6, final_rate_share: 0.18, warmup_steps: 0, steps: 100, batch_size: 1}
      decoding: {max_new_tokens: 128, batch_size: 8}
      turns: {headline: null, other: null}
    hardware:
      evidence: {threads: 4, mem_mb: 4000}
      sft: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      mine: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      dpo: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
      answer: {device: cuda, dtype: bfloat16, quantisation: nf4, gpus: 1, threads: 4, mem_mb: 32000}
