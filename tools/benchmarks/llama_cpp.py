"""The same conversations through llama.cpp's server, which keeps each chat's cache from turn to turn."""

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import gguf
import httpx2
import torch

from finreason.config import Decoding
from finreason.data.schema import Evidenced
from finreason.errors import InputError
from finreason.generation.predict import on_own_history
from finreason.generation.prompts import Prompter

SERVER = "llama-server"
SLOTS, SLOT_TOKENS = 16, 2048


def llama_cpp_replies(
    model: Any, weights: str, prompter: Prompter, conversations: Sequence[Evidenced], decoding: Decoding, scratch: Path
) -> tuple[list[str], float]:
    """With the seconds that they took."""
    _write_gguf(file := scratch / "model.gguf", model, prompter, gguf.GGMLQuantizationType[weights])
    slots = SimpleQueue[int]()
    for slot in range(SLOTS):
        slots.put(slot)

    def answer(conversation: Evidenced) -> list[str]:
        script, slot = on_own_history(prompter, conversation), slots.get()
        greedy = {"n_predict": decoding.max_new_tokens, "temperature": 0, "samplers": ["top_k"], "top_k": 1}
        try:
            prompt = next(script)
            while True:
                request = {"prompt": prompt.ids, "id_slot": slot, "return_tokens": True, **greedy}
                prompt = script.send(client.post("/completion", json=request).raise_for_status().json()["tokens"])
        except StopIteration as stop:
            return [reply.text for reply in stop.value]
        finally:
            slots.put(slot)

    with _served(file) as client, ThreadPoolExecutor(SLOTS) as pool:
        began = time.perf_counter()
        return [text for texts in pool.map(answer, conversations) for text in texts], time.perf_counter() - began


@contextmanager
def _served(file: Path) -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"model": file, "host": "127.0.0.1", "port": port, "threads": torch.get_num_threads(), "device": "none"}
    options |= {"parallel": SLOTS, "ctx-size": SLOTS * SLOT_TOKENS, "cache-ram": 0}
    command = [SERVER, *(part for name, value in options.items() for part in (f"--{name}", str(value)))]
    with (
        file.with_suffix(".log").open("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if client.get("/health").is_success:
                        yield client
                        return
                time.sleep(0.1)
            raise InputError(f"{SERVER} ended: {Path(log.name).read_text()[-1000:]}")
        finally:
            server.kill()


def _write_gguf(file: Path, model: Any, prompter: Prompter, kind: gguf.GGMLQuantizationType) -> None:
    """Of a Llama. Prompts come as ids, so the vocabulary only has to be complete."""
    config, writer = model.config, gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(prompter.chat.tokenizer.convert_ids_to_tokens(list(range(config.vocab_size))))
    writer.add_token_merges(["a b"])
    writer.add_eos_token_id(prompter.chat.end_token)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring features, and Transformers a head's two halves.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        own = kind if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        stored = gguf.quantize(weight.detach().contiguous().numpy(), own)
        writer.add_tensor(str(names.get_name(name, try_suffixes=[".weight"])), stored, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
