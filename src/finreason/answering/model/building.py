"""An untrained network on a pretrained encoder."""

import torch
from transformers import AutoModel
from transformers.utils import logging

from finreason.answering.model.network import Network
from finreason.answering.settings import Design
from finreason.errors import InputError
from finreason.modeling.pretrained import load_pretrained
from finreason.modeling.products import accelerate_layers


def new_network(design: Design, seed: int) -> Network:
    # Transformers would report the pretrained head that is left behind.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    encoder = load_pretrained(AutoModel, design.encoder, dtype=torch.float32, use_safetensors=True)
    if not (hasattr(encoder.config, "type_vocab_size") and hasattr(getattr(encoder, "encoder", None), "layer")):
        raise InputError(f"{design.encoder.id} is not an encoder of the BERT or RoBERTa kind, which `best` needs")
    encoder.pooler = None
    encoder.encoder.layer = encoder.encoder.layer[: design.layers]
    torch.manual_seed(seed)
    network = Network(encoder, with_relations=design.without != "relations")
    accelerate_layers(encoder)
    return network.eval()
