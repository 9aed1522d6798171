"""Load pretrained models by name or from a folder. transformers is slow to import, so that waits until it is used."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from qam.errors import QamError
from qam.models.base.downloads import UnusableBackbone, fetch_weights, loading

_FEWEST_TOKENS = 5
_GOVERNMENT, _TOKENS_IN_A_WORD = ("Regierung", "правительство", "الحكومة"), 3
PROBE = "the people of the city should have a vote"


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would report the backbone's own head, which is dropped on purpose."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def _pretrained(model_class: Any, name_or_folder: str, revision: str | None = None) -> tuple[Any, Any]:
    """transformers makes up what a folder lacks: random weights, and a tokenizer that knows no word."""
    from transformers import AutoTokenizer

    fetch_weights(name_or_folder, revision)
    model, report = model_class.from_pretrained(
        name_or_folder, revision=revision, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    # Many checkpoints have no pooler, and qam uses none.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise UnusableBackbone(f"{name_or_folder} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    tokenizer = AutoTokenizer.from_pretrained(name_or_folder, revision=revision)
    if len(tokenizer) - len(tokenizer.added_tokens_decoder) < _FEWEST_TOKENS:
        raise UnusableBackbone(f"{name_or_folder} has no tokenizer files.")
    return model, tokenizer


def load_t5(name_or_folder: str) -> tuple[Any, Any]:
    """A T5 in fp32 and its tokenizer. Only safetensors weights are accepted."""
    from transformers import AutoConfig, T5ForConditionalGeneration

    with loading(name_or_folder), _quietly():
        kind = AutoConfig.from_pretrained(name_or_folder).model_type
        if kind != "t5":
            raise QamError(f"{name_or_folder} is a {kind} model, and QuadTAG needs a T5. Try google-t5/t5-small.")
        return _pretrained(T5ForConditionalGeneration, name_or_folder)


def load_encoder(name_or_folder: str, revision: str | None = None) -> tuple[Any, Any]:
    """An encoder of BERT's kind in fp32, without its head, and its tokenizer."""
    from transformers import AutoConfig, AutoModel

    with loading(name_or_folder, revision), _quietly():
        config = AutoConfig.from_pretrained(name_or_folder, revision=revision)
        if config.is_encoder_decoder:
            raise QamError(
                f"{name_or_folder} is a {config.model_type} model, and this system needs an encoder of BERT's kind. "
                "Try FacebookAI/roberta-base."
            )
        encoder, tokenizer = _pretrained(AutoModel, name_or_folder, revision)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        if config.model_type == "deberta-v2" and config.relative_attention:
            for layer in encoder.encoder.layer:
                layer.register_forward_pre_hook(_crop_relative_positions, with_kwargs=True)
        return encoder, tokenizer


def is_multilingual(name_or_folder: str) -> bool:
    """Whether it has words of several scripts. A backbone of one language spells them out, or cannot."""
    from transformers import AutoTokenizer

    with loading(name_or_folder), _quietly():
        tokenizer = AutoTokenizer.from_pretrained(name_or_folder)
    spelled = [tokenizer.encode(word, add_special_tokens=False) for word in _GOVERNMENT]
    return all(len(tokens) <= _TOKENS_IN_A_WORD and tokenizer.unk_token_id not in tokens for tokens in spelled)


def revision_of(name_or_folder: str) -> str | None:
    """The commit at which a model was just loaded from the hub. The cache keeps each in a folder of that name."""
    config = None if Path(name_or_folder).is_dir() else try_to_load_from_cache(name_or_folder, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None


def backbone_hash(weights: Iterable[Tensor], probe: list[int]) -> str:
    """Tells a backbone from others of its shape. `probe` is what its tokenizer makes of `PROBE`.

    Training changes every value of a matrix, so its first few will do. Names are left out: transformers renames them.
    """
    samples = sorted(weight.detach().flatten()[:64].tolist() for weight in weights)
    content = json.dumps([samples, probe])
    return hashlib.sha256(content.encode()).hexdigest()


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
