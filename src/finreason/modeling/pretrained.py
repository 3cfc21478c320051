"""Loads a pinned model's parts, from the cache alone where it holds them."""

from typing import Any

from huggingface_hub import constants, try_to_load_from_cache

from finreason.errors import InputError
from finreason.modeling.settings import Pretrained

NEEDED = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def load_pretrained(kind: Any, model: Pretrained, **options: Any) -> Any:
    """`kind` is one of Transformers' auto classes."""
    was_offline = constants.HF_HUB_OFFLINE
    found = (try_to_load_from_cache(model.id, name, revision=model.revision) for name in NEEDED)
    # Without a network, the Hub's client would retry for minutes.
    constants.HF_HUB_OFFLINE = was_offline or (not model.folder and all(isinstance(path, str) for path in found))
    try:
        return kind.from_pretrained(model.id, revision=model.revision, **options)
    except OSError as error:
        raise InputError(f"cannot load the model {model.id}: {error}") from error
    finally:
        constants.HF_HUB_OFFLINE = was_offline
