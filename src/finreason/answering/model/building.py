"""An untrained network on a pretrained encoder."""

from typing import Any

import torch
from transformers import AutoModel
from transformers.utils import logging

from finreason.answering.model.network import Network
from finreason.answering.settings import Design
from finreason.errors import InputError
from finreason.modeling.products import accelerate_layers


def new_network(design: Design, seed: int) -> Network:
    name = design.encoder.id
    # Transformers would report the pretrained head that is left behind.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        encoder: Any = AutoModel.from_pretrained(
            name, revision=design.encoder.revision, dtype=torch.float32, use_safetensors=True
        )
    except OSError as error:
        raise InputError(f"cannot load the model {name}: {error}") from error
    if not (hasattr(encoder.config, "type_vocab_size") and hasattr(getattr(encoder, "encoder", None), "layer")):
        raise InputError(f"{name} is not an encoder of the BERT or RoBERTa kind, which `best` needs")
    encoder.pooler = None
    encoder.encoder.layer = encoder.encoder.layer[: design.layers]
    torch.manual_seed(seed)
    network = Network(encoder, with_relations=design.without != "relations")
    accelerate_layers(encoder)
    return network.eval()
