"""Loads a pinned model from the cache alone. Without a network, the Hub's client would retry for minutes."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants, try_to_load_from_cache

from finreason.modeling.settings import Pretrained

NEEDED = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


@contextmanager
def offline_if_cached(model: Pretrained) -> Iterator[None]:
    was_offline = constants.HF_HUB_OFFLINE
    found = (try_to_load_from_cache(model.id, name, revision=model.revision) for name in NEEDED)
    constants.HF_HUB_OFFLINE = was_offline or (not model.folder and all(isinstance(path, str) for path in found))
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = was_offline
