"""Loads a tokenizer, without the libraries that training needs."""

from transformers import AutoTokenizer, PreTrainedTokenizerBase

from finreason.errors import InputError
from finreason.modeling.settings import Pretrained


def load_tokenizer(model: Pretrained) -> PreTrainedTokenizerBase:
    try:
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(model.id, revision=model.revision)
    except OSError as error:
        raise InputError(f"cannot load the model {model.id}: {error}") from error
    return tokenizer
