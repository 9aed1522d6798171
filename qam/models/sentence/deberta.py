"""DeBERTa-v3's forward pass on frozen weights, without dropout. The tests hold it to that of transformers.

transformers takes seconds to import, projects the table of distances anew for every batch, and copies it for every
text. Here it is projected once.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.base.linear import Linear, MakeLinear

Weights = Mapping[str, Tensor]
# While they train: by the name of a linear layer, what is added to its result. A trained one is part of the weights.
Adapters = Mapping[str, Linear]
_Part = TypeVar("_Part")
_QUERY, _KEY, _VALUE = (f"attention.self.{name}_proj" for name in ("query", "key", "value"))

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


def _joined(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    """`torch.cat` would copy a lone one."""
    return torch.cat(list(parts), dim) if len(parts) > 1 else parts[0]


class _Layer:
    def __init__(
        self, weights: Weights, adapters: Adapters, config: Mapping[str, Any], distances: Tensor, linear: MakeLinear
    ) -> None:
        def side_by_side(*names: str, after_gelu: bool = False) -> Linear:
            weight, bias = map(_joined, zip(*(_weight_and_bias(weights, name) for name in names), strict=True))
            frozen = linear(weight, bias, after_gelu)
            if not adapters:
                return frozen
            return lambda values: frozen(values).add_(_joined([adapters[name](values) for name in names], 1))

        self._heads = config["num_attention_heads"]
        self._project, self._mix = side_by_side(_QUERY, _KEY, _VALUE), side_by_side("attention.output.dense")
        self._widen, self._narrow = side_by_side("intermediate.dense"), side_by_side("output.dense", after_gelu=True)
        self._first_norm, self._second_norm = (_norm(weights, name, config) for name in ("attention.output", "output"))
        # A score has three terms: content with content, and each side's content with the distance.
        self._scale: float = (3 * config["hidden_size"] / self._heads) ** -0.5
        self._adapters = adapters
        # A distance is the query's place less the key's, so for a query, which meets it as a key, it runs backwards.
        self._distances = {_KEY: distances.flip(0), _QUERY: distances}
        self._tables = {
            name: self._by_head(functional.linear(rows, *_weight_and_bias(weights, name)))
            for name, rows in self._distances.items()
        }

    def _by_head(self, distances: Tensor) -> Tensor:
        """[offsets, all heads' width] becomes [heads, width, offsets]."""
        return self._scale * distances.view(len(distances), self._heads, -1).permute(1, 2, 0).contiguous()

    def _with_distances(self, states: Tensor, name: str, dtype: torch.dtype) -> Tensor:
        """[heads, texts, tokens, width] becomes [heads, texts, tokens, other tokens]."""
        middle, length = self._tables[name].shape[2] // 2, states.shape[2]
        near = slice(middle - length + 1, middle + length)
        table = self._tables[name][..., near]
        if self._adapters:
            table = table + self._by_head(self._adapters[name](self._distances[name][near]))
        scores = (states.flatten(1, 2).to(dtype) @ table.to(dtype)).float()
        return _by_other_token(scores.unflatten(1, (-1, length)))

    def __call__(self, hidden: Tensor, padding: Tensor, dtype: torch.dtype) -> Tensor:
        """`hidden` is [texts * tokens, width]. `padding` is [texts, 1, tokens], and minus infinity past a text."""
        projected = self._project(hidden).view(len(padding), -1, 3, self._heads, hidden.shape[1] // self._heads)
        queries, keys, values = projected.permute(2, 3, 0, 1, 4)
        bias = self._with_distances(queries, _KEY, dtype) + padding
        bias += self._with_distances(keys, _QUERY, dtype).mT
        queries, keys, values, bias = (part.transpose(0, 1) for part in (queries, keys, values, bias))
        if hidden.is_mps:  # Some versions of its fused attention misread short inputs that are not contiguous.
            queries, keys, values, bias = (part.contiguous() for part in (queries, keys, values, bias))
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        hidden = self._first_norm(self._mix(mixed.transpose(1, 2).reshape(hidden.shape)).add_(hidden))
        return self._second_norm(self._narrow(functional.gelu(self._widen(hidden))).add_(hidden))


def _of_layer(parts: Mapping[str, _Part], depth: int) -> dict[str, _Part]:
    prefix = f"encoder.layer.{depth}."
    return {name.removeprefix(prefix): part for name, part in parts.items() if name.startswith(prefix)}


class Deberta:
    def __init__(
        self, weights: Weights, config: Mapping[str, Any], longest: int, linear: MakeLinear, adapters: Adapters
    ) -> None:
        self._words = weights["embeddings.word_embeddings.weight"]
        self._norm = _norm(weights, "embeddings", config)
        table = _norm(weights, "encoder", config)(weights["encoder.rel_embeddings.weight"])
        distances = table[_rows_of_distances(config, longest).to(table.device)]
        self._layers = [
            _Layer(_of_layer(weights, depth), _of_layer(adapters, depth), config, distances, linear)
            for depth in range(config["num_hidden_layers"])
        ]

    def __call__(self, tokens: Tensor, present: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """From [texts, tokens] to their states. `dtype` is that of the products with the distances."""
        hidden = self._norm(self._words[tokens.flatten()])
        padding = torch.where(present, 0.0, -torch.inf)[:, None]
        for layer in self._layers:
            hidden = layer(hidden, padding, dtype)
        return hidden.view(*tokens.shape, -1)
