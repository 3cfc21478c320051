"""How many tokens a model reads."""

from typing import Any

from finreason.errors import InputError


def context_length(config: Any) -> int:
    """No more than a sliding window, which our own attention masks do not apply."""
    return int(min(config.max_position_embeddings, getattr(config, "sliding_window", None) or float("inf")))


def check_length(config: Any, tokens: int) -> None:
    if tokens > context_length(config):
        raise InputError(
            f"a chat exceeds the {context_length(config)} tokens that {config.name_or_path} reads; "
            "lower max_evidence_tokens"
        )
