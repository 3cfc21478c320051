"""The pretrained encoder and its tokenizer.

Importing Transformers takes longer than all the rest of a first answer, so a plain BERT whose files are at hand is
loaded without it. Attribute names are Transformers' own, and the stored tensors' keys.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
lazy from transformers import AutoModel, AutoTokenizer
lazy from transformers.utils import logging

from finreason.config import ModelRef
from finreason.errors import InputError
from finreason.files import read_json
from finreason.models.hub import CONFIG, WEIGHTS, load_pretrained, local_file

PLAIN_BERT = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


class Vocabulary(NamedTuple):
    encode: Callable[[str], list[int]]  # text that spells a control token stays text
    summary: int
    separator: int


def load_vocabulary(model: ModelRef) -> Vocabulary:
    file, settings = (local_file(model, name) for name in ("tokenizer.json", "tokenizer_config.json"))
    if file and settings and read_json(settings).get("tokenizer_class") == "BertTokenizer":
        bert = Tokenizer.from_file(str(file))
        bert.no_padding()
        bert.no_truncation()
        bert.encode_special_tokens = True
        return Vocabulary(lambda text: bert.encode(text, add_special_tokens=False).ids, *bert.encode("").ids)
    tokenizer = load_pretrained(AutoTokenizer, model)
    encode = partial(tokenizer.encode, add_special_tokens=False, split_special_tokens=True)
    # The first call changes the tokenizer's settings, which two threads must not do at once.
    encode("")
    return Vocabulary(encode, tokenizer.cls_token_id, tokenizer.sep_token_id)


def load_encoder(model: ModelRef, layers: int | None) -> Any:
    """Its first `layers` layers, or all."""
    return _load_bert(model, layers) or load_with_transformers(model, layers)


def load_with_transformers(model: ModelRef, layers: int | None) -> Any:
    # Transformers would report the pretrained head that is left behind.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    encoder = load_pretrained(AutoModel, model, dtype=torch.float32, use_safetensors=True)
    if not (hasattr(encoder.config, "type_vocab_size") and hasattr(getattr(encoder, "encoder", None), "layer")):
        raise InputError(f"{model.id} is not an encoder of the BERT or RoBERTa kind, which `best` needs")
    encoder.pooler = None
    encoder.encoder.layer = encoder.encoder.layer[:layers]
    return encoder


def _load_bert(model: ModelRef, layers: int | None) -> Bert | None:
    config_file, weights_file = local_file(model, CONFIG), local_file(model, WEIGHTS)
    if not (config_file and weights_file):
        return None
    config = {"position_embedding_type": "absolute", "is_decoder": False} | read_json(config_file)
    if any(config.get(key) != value for key, value in PLAIN_BERT.items()) or "layer_norm_eps" not in config:
        return None
    bert = Bert(SimpleNamespace(**config), layers)
    weights = {name.removeprefix("bert."): weight for name, weight in load_file(weights_file).items()}
    return None if bert.load_state_dict(weights, strict=False).missing_keys else bert


class States(NamedTuple):
    last_hidden_state: Tensor


class Bert(nn.Module):
    """Without dropout."""

    def __init__(self, config: Any, layers: int | None) -> None:
        super().__init__()
        self.config, width = config, config.hidden_size

        def table(rows: int) -> Any:
            return nn.Embedding.from_pretrained(torch.empty(rows, width))

        def projection(inputs: int) -> Any:
            return _parts(dense=nn.Linear(inputs, width), LayerNorm=nn.LayerNorm(width, config.layer_norm_eps))

        def layer() -> Any:
            own = _parts(**{name: nn.Linear(width, width) for name in ("query", "key", "value")})
            return _parts(
                attention=_parts(self=own, output=projection(width)),
                intermediate=_parts(dense=nn.Linear(width, config.intermediate_size)),
                output=projection(config.intermediate_size),
            )

        self.embeddings = _parts(
            word_embeddings=table(config.vocab_size),
            position_embeddings=table(config.max_position_embeddings),
            token_type_embeddings=table(config.type_vocab_size),
            LayerNorm=nn.LayerNorm(width, config.layer_norm_eps),
        )
        self.encoder = _parts(layer=nn.ModuleList(layer() for _ in range(config.num_hidden_layers)[:layers]))

    def get_input_embeddings(self) -> Any:
        return self.embeddings.word_embeddings

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> States:
        states = inputs_embeds + self.embeddings.token_type_embeddings(token_type_ids)
        states = self.embeddings.LayerNorm(states + self.embeddings.position_embeddings.weight[: states.shape[1]])
        heads = (self.config.num_attention_heads, -1)
        for layer in self.encoder.layer:
            parts = layer.attention.self.values()
            query, key, value = (part(states).unflatten(-1, heads).transpose(1, 2) for part in parts)
            context = nn.functional.scaled_dot_product_attention(query, key, value, attention_mask[:, None, None])
            states = _added(layer.attention.output, context.transpose(1, 2).flatten(2), states)
            states = _added(layer.output, nn.functional.gelu(layer.intermediate.dense(states)), states)
        return States(states)


def _parts(**modules: nn.Module) -> Any:
    return nn.ModuleDict(modules)


def _added(projection: Any, inputs: Tensor, states: Tensor) -> Tensor:
    added: Tensor = projection.LayerNorm(projection.dense(inputs) + states)
    return added
