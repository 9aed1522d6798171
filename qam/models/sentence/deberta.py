"""DeBERTa-v3's forward pass, for reading only. The tests hold it to that of transformers.

transformers takes seconds to import, projects the table of distances anew for every batch, and copies it for every
text. Here it is projected once.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.base.linear import MakeLinear

Weights = Mapping[str, Tensor]

# What this file computes. Other DeBERTas have a convolution, absolute positions or more projections.
_DESIGN = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}


def is_deberta_v3(config: Mapping[str, Any]) -> bool:
    return (
        all(config.get(key) == value for key, value in _DESIGN.items())
        and config.get("pos_att_type") in ("p2c|c2p", ["p2c", "c2p"])
        and config.get("position_buckets", 0) > 0
        and config.get("max_relative_positions", -1) < 1
        and not config.keys() & {"conv_kernel_size", "embedding_size"}
    )


def _weight_and_bias(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _norm(weights: Weights, name: str, config: Mapping[str, Any]) -> Callable[[Tensor], Tensor]:
    weight, bias = _weight_and_bias(weights, f"{name}.LayerNorm")
    return lambda values: functional.layer_norm(values, weight.shape, weight, bias, config["layer_norm_eps"])


def _rows_of_distances(config: Mapping[str, Any], longest: int) -> Tensor:
    """For each distance from 1 - longest to longest - 1, its row of the table. Far ones share rows, on a log scale."""
    distances, buckets = torch.arange(1 - longest, longest), config["position_buckets"]
    exact, farthest = buckets // 2, config["max_position_embeddings"] - 1
    share_of_the_way = (distances.abs().clamp(min=exact) / exact).log() / math.log(farthest / exact)
    far = distances.sign() * ((share_of_the_way * (exact - 1)).ceil().long() + exact)
    return torch.clamp(torch.where(distances.abs() <= exact, distances, far) + buckets, 0, 2 * buckets - 1)


def _by_other_token(scores: Tensor) -> Tensor:
    """[..., tokens, 2 * tokens - 1] by the offset of another token, seen as [..., tokens, tokens] by its place."""
    *outer, row, _ = scores.stride()
    length = scores.shape[-2]
    return scores.as_strided((*scores.shape[:-1], length), (*outer, row - 1, 1), length - 1)


class _Layer:
    def __init__(self, weights: Weights, config: Mapping[str, Any], distances: Tensor, linear: MakeLinear) -> None:
        self._heads = config["num_attention_heads"]
        query, key, value = (_weight_and_bias(weights, f"attention.self.{n}_proj") for n in ("query", "key", "value"))
        self._project = linear(torch.cat([query[0], key[0], value[0]]), torch.cat([query[1], key[1], value[1]]), False)
        self._mix, self._widen, self._narrow = (
            linear(*_weight_and_bias(weights, f"{name}.dense"), name == "output")
            for name in ("attention.output", "intermediate", "output")
        )
        self._first_norm, self._second_norm = (_norm(weights, name, config) for name in ("attention.output", "output"))
        # A score has three terms: content with content, and each side's content with the distance.
        self._scale: float = (3 * config["hidden_size"] / self._heads) ** -0.5

        def by_head(rows: Tensor) -> Tensor:
            return self._scale * rows.view(len(rows), self._heads, -1).permute(1, 2, 0).contiguous()

        # [heads, width, offsets]. A distance is the query's place less the key's, so for a query it runs backwards.
        self._for_queries = by_head(functional.linear(distances, *key).flip(0))
        self._for_keys = by_head(functional.linear(distances, *query))

    def _with_distances(self, states: Tensor, table: Tensor) -> Tensor:
        """[heads, texts, tokens, width] becomes [heads, texts, tokens, other tokens]."""
        middle, length = table.shape[2] // 2, states.shape[2]
        scores = states.flatten(1, 2) @ table[..., middle - length + 1 : middle + length]
        return _by_other_token(scores.unflatten(1, (-1, length)))

    def __call__(self, hidden: Tensor, padding: Tensor) -> Tensor:
        """`hidden` is [texts * tokens, width]. `padding` is [texts, 1, tokens], and minus infinity past a text."""
        projected = self._project(hidden).view(len(padding), -1, 3, self._heads, hidden.shape[1] // self._heads)
        queries, keys, values = projected.permute(2, 3, 0, 1, 4)
        bias = self._with_distances(queries, self._for_queries) + padding
        bias += self._with_distances(keys, self._for_keys).mT
        queries, keys, values, bias = (part.transpose(0, 1) for part in (queries, keys, values, bias))
        if hidden.is_mps:  # Some versions of its fused attention misread short inputs that are not contiguous.
            queries, keys, values, bias = (part.contiguous() for part in (queries, keys, values, bias))
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        hidden = self._first_norm(self._mix(mixed.transpose(1, 2).reshape(hidden.shape)).add_(hidden))
        return self._second_norm(self._narrow(functional.gelu(self._widen(hidden))).add_(hidden))


class Deberta:
    def __init__(self, weights: Weights, config: Mapping[str, Any], longest: int, linear: MakeLinear) -> None:
        self._words = weights["embeddings.word_embeddings.weight"]
        self._norm = _norm(weights, "embeddings", config)
        table = _norm(weights, "encoder", config)(weights["encoder.rel_embeddings.weight"])
        distances = table[_rows_of_distances(config, longest).to(table.device)]
        self._layers = []
        for depth in range(config["num_hidden_layers"]):
            prefix = f"encoder.layer.{depth}."
            own = {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}
            self._layers.append(_Layer(own, config, distances, linear))

    def __call__(self, tokens: Tensor, present: Tensor) -> Tensor:
        """From [texts, tokens] to their states."""
        hidden = self._norm(self._words[tokens.flatten()])
        padding = torch.where(present, 0.0, -torch.inf)[:, None]
        for layer in self._layers:
            hidden = layer(hidden, padding)
        return hidden.view(*tokens.shape, -1)
