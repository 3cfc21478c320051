"""Fetches a pinned model, and loads its parts from the cache alone where it holds them."""

from pathlib import Path
from typing import Any

lazy from huggingface_hub import constants, hf_hub_download, snapshot_download, try_to_load_from_cache

from finreason.config import ModelRef
from finreason.errors import InputError
from finreason.files import read_json

CONFIG, WEIGHTS, SHARD_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spm.model", "sentencepiece.bpe.model")
OPTIONAL = (
    *VOCABULARIES,
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "generation_config.json",
)


def load_pretrained(kind: Any, model: ModelRef, **options: Any) -> Any:
    """`kind` is one of Transformers' auto classes."""
    was_offline = constants.HF_HUB_OFFLINE
    # Without a network, the Hub's client would retry for minutes.
    constants.HF_HUB_OFFLINE = was_offline or (not model.folder and is_cached(model))
    try:
        return kind.from_pretrained(model.id, revision=model.revision, **options)
    except OSError as error:
        raise InputError(f"cannot load the model {model.id}: {error}") from error
    finally:
        constants.HF_HUB_OFFLINE = was_offline


def is_cached(model: ModelRef) -> bool:
    has_tokenizer = any(_cached(model, name) for name in VOCABULARIES)
    return has_tokenizer and all(_cached(model, name) for name in (CONFIG, *_weight_files(model)))


def local_file(model: ModelRef, name: str) -> Path | None:
    """In the model's own folder, or in the cache."""
    if model.folder:
        return path if (path := model.folder / name).is_file() else None
    return _cached(model, name)


def fetch(model: ModelRef) -> None:
    """All that loading reads, and no second copy of the weights. Those come last, and so vouch for the rest."""
    snapshot_download(model.id, revision=model.revision, allow_patterns=[CONFIG, SHARD_INDEX, *OPTIONAL])
    for name in _weight_files(model):
        hf_hub_download(model.id, name, revision=model.revision)


def fetch_config(model: ModelRef) -> None:
    hf_hub_download(model.id, CONFIG, revision=model.revision)


def _weight_files(model: ModelRef) -> list[str]:
    index = None if _cached(model, WEIGHTS) else _cached(model, SHARD_INDEX)
    return sorted(set(read_json(index)["weight_map"].values())) if index else [WEIGHTS]


def _cached(model: ModelRef, name: str) -> Path | None:
    path = try_to_load_from_cache(model.id, name, revision=model.revision)
    return Path(path) if isinstance(path, str) else None
