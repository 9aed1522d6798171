"""Train adapters around frozen weights in int8. The adapters and their own gradients stay in fp32."""

from functools import partial
from typing import Any

from torch import Tensor

from qam.models.base.linear import Frozen, in_int8, product, uses_int8
from qam.models.base.recipes import Recipe
from qam.models.sentence.deberta import Deberta, is_deberta_v3
from qam.models.sentence.stored import ADAPTER_SCALE


def trains_in_int8(recipe: Recipe, encoder: Any) -> bool:
    if not uses_int8(recipe, encoder.device) or recipe.dropout or recipe.attention_dropout:
        return False
    return bool(recipe.adapter_rank) and is_deberta_v3(encoder.config.to_dict())


def _added_by(layer: Any, values: Tensor) -> Tensor:
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return product(ADAPTER_SCALE * product(values, down.T), up.T)


def adapted_in_int8(encoder: Any, longest: int) -> Deberta:
    """`encoder` is transformers' model with peft's adapters, which get the gradients."""
    frozen = {name.replace(".base_layer", ""): w for name, w in encoder.named_parameters() if not w.requires_grad}
    adapters = {name: partial(_added_by, part) for name, part in encoder.named_modules() if hasattr(part, "lora_A")}
    return Deberta(frozen, encoder.config.to_dict(), longest, partial(Frozen, make=in_int8), adapters)
