"""Load pretrained models by name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, T5ForConditionalGeneration
from transformers.utils import logging as transformers_logging

from qam.errors import QamError


@contextmanager
def _loading(name_or_folder: str) -> Iterator[None]:
    transformers_logging.disable_progress_bar()
    verbosity = transformers_logging.get_verbosity()
    # It would report the backbone's own head, which is dropped on purpose.
    transformers_logging.set_verbosity_error()
    try:
        yield
    except QamError:
        raise
    except Exception as error:  # The hub, its HTTP client and safetensors share no base class.
        raise QamError(
            f"The model {name_or_folder!r} cannot be loaded: {str(error).strip().partition(chr(10))[0]}\n"
            "Check the name and the network. Or get the model elsewhere (`hf download NAME --local-dir FOLDER`), "
            "and name that folder with --backbone."
        ) from None
    finally:
        transformers_logging.set_verbosity(verbosity)


def load_t5(name_or_folder: str) -> tuple[Any, Any]:
    """A T5 in fp32 and its tokenizer. Only safetensors weights are accepted."""
    with _loading(name_or_folder):
        kind = AutoConfig.from_pretrained(name_or_folder).model_type
        if kind != "t5":
            raise QamError(f"{name_or_folder} is a {kind} model, and QuadTAG needs a T5. Try google-t5/t5-small.")
        t5 = T5ForConditionalGeneration.from_pretrained(name_or_folder, use_safetensors=True, dtype=torch.float32)
        return t5, AutoTokenizer.from_pretrained(name_or_folder)


def load_encoder(name_or_folder: str) -> tuple[Any, Any]:
    """An encoder of BERT's kind in fp32, without its head, and its tokenizer."""
    with _loading(name_or_folder):
        config = AutoConfig.from_pretrained(name_or_folder)
        if config.is_encoder_decoder:
            raise QamError(
                f"{name_or_folder} is a {config.model_type} model, and this system needs an encoder of BERT's kind. "
                "Try FacebookAI/roberta-base."
            )
        encoder = AutoModel.from_pretrained(name_or_folder, use_safetensors=True, dtype=torch.float32)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        if config.model_type == "deberta-v2" and config.relative_attention:
            for layer in encoder.encoder.layer:
                layer.register_forward_pre_hook(_crop_relative_positions, with_kwargs=True)
        return encoder, AutoTokenizer.from_pretrained(name_or_folder)


def _crop_relative_positions(layer: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """DeBERTa scores each token against all 512 distances. A sentence has few of them, so only those are passed."""
    distances = kwargs["rel_embeddings"]
    middle = len(distances) // 2
    span = layer.attention.self.pos_ebd_size = min(middle, args[0].shape[1])
    return args, kwargs | {"rel_embeddings": distances[middle - span : middle + span]}


def layers_of(encoder: Any) -> nn.ModuleList:
    """The transformer layers, lowest first, wherever the architecture keeps them."""
    depth = encoder.config.num_hidden_layers
    return next(part for part in encoder.modules() if isinstance(part, nn.ModuleList) and len(part) == depth)
