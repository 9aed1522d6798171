"""Fit the reader's heads to a small corpus, while its encoder stays as it is.

A new head is a logistic regression on the old head's verdict and the sentence's vector, which starts as the old head.
Both are linear in what the encoder gives, so the two fold into one head, and reading costs what it did.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from qam.labels import Scheme
from qam.models.extractor.decoding import targets_of
from qam.models.extractor.features import OFFSETS, REACH
from qam.models.extractor.reader import FIRST_TYPES
from qam.models.extractor.regression import fit_logits
from qam.models.sentence.batches import Outputs
from qam.schema import Document

_TYPES = "evidence_type"
_UNKNOWN = -1
# From the strictest. Each head takes the one that predicts held-out articles best.
_PENALTIES = (30, 3, 0.3, 0.03)


class Correction(NamedTuple):
    """New logits are old logits @ `of_logits` + vectors @ `of_vectors` + `bias`."""

    of_logits: Tensor
    of_vectors: Tensor
    bias: Tensor


def _lessons(passages: Sequence[Document], scheme: Scheme) -> dict[str, Tensor]:
    """For each head, each sentence's class."""
    targets = targets_of(passages, scheme.names)
    is_claim = targets.claim.bool()
    claims, columns = targets.evidence.nonzero().T
    served = claims[columns != REACH]
    evidence = served + torch.tensor(OFFSETS)[columns[columns != REACH]]
    is_evidence, served_stance = torch.zeros_like(targets.types), torch.full_like(targets.types, _UNKNOWN)
    is_evidence[evidence], served_stance[evidence] = 1, targets.against[served]
    return {
        "claim": is_claim.long(),
        "stance": targets.against,
        _TYPES: targets.types,
        "evidence": is_evidence,
        "own_evidence": torch.where(is_claim, targets.evidence[:, REACH].long(), _UNKNOWN),
        "served_stance": served_stance,
    }


def _fit_head(inputs: Tensor, classes: Tensor, start: Tensor, folds: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The weights, and every sentence's logits from weights that were fitted without its fold."""
    is_known = classes != _UNKNOWN

    def fitted(rows: Tensor, penalty: float) -> Tensor:
        return fit_logits(inputs[rows].matmul, classes[rows], penalty, start)

    def loss(logits: Tensor) -> float:
        return float(functional.cross_entropy(logits[is_known], classes[is_known], reduction="sum"))

    best_logits, best_penalty = inputs @ start, None
    for penalty in _PENALTIES if is_known.any() else ():
        logits = torch.empty_like(best_logits)
        for held in folds:
            logits[held] = inputs[held] @ fitted(is_known & ~held, penalty)
        if loss(logits) < loss(best_logits):
            best_logits, best_penalty = logits, penalty
        elif best_penalty:
            break
    return (fitted(is_known, best_penalty) if best_penalty else start), best_logits


def fit_heads(
    reading: Outputs, passages: Sequence[Document], folds: Sequence[Tensor], schemes: tuple[Scheme, Scheme]
) -> tuple[dict[str, Correction], Outputs]:
    """A correction for each head, and the reading that they give on articles that they were fitted without.

    `folds` says which sentences each fold holds out. `schemes` are the reader's own and the corpus's.
    """
    old_scheme, scheme = schemes
    centre = reading.vectors.mean(0)
    spread = (reading.vectors - centre).norm(dim=1).mean().clamp(min=1e-6)
    vectors = (reading.vectors - centre) / spread
    # A type starts from the reader's verdict on the type of the same name, if it knows one.
    namesakes = torch.tensor([[float(scheme.find(old) == new) for new in scheme.names] for old in old_scheme.names])
    corrections, held_out = {}, _with_first_types(reading.logits)
    for name, classes in _lessons(passages, scheme).items():
        old = reading.logits[name]
        unchanged = namesakes if name == _TYPES else torch.eye(2)
        inputs = torch.cat([old, vectors, torch.ones(len(old), 1)], 1)
        start = functional.pad(unchanged, (0, 0, 0, inputs.shape[1] - len(unchanged)))
        weights, held_out[name] = _fit_head(inputs, classes, start, folds)
        of_logits, of_vectors, bias = weights.split([len(unchanged), len(centre), 1])
        corrections[name] = Correction(of_logits, of_vectors / spread, bias[0] - centre @ of_vectors / spread)
    return corrections, Outputs(held_out, reading.vectors)


def _with_first_types(logits: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {FIRST_TYPES: logits[_TYPES], **logits}


def corrected(reading: Outputs, corrections: Mapping[str, Correction]) -> Outputs:
    logits = _with_first_types(reading.logits)
    for name, (of_logits, of_vectors, bias) in corrections.items():
        logits[name] = logits[name] @ of_logits + reading.vectors @ of_vectors + bias
    return Outputs(logits, reading.vectors)


def folded(heads: Mapping[str, Tensor], corrections: Mapping[str, Correction]) -> dict[str, Tensor]:
    """The stored weights of heads that give the `corrected` reading by themselves."""
    first_types = {f"{FIRST_TYPES}.{part}": heads[f"{_TYPES}.{part}"] for part in ("weight", "bias")}
    new = {**first_types, **heads}
    for name, (of_logits, of_vectors, bias) in corrections.items():
        # A head reads the first token's state, and then the sentence's vector.
        from_vectors = functional.pad(of_vectors.T, (len(of_vectors), 0))
        new[f"{name}.weight"] = of_logits.T @ heads[f"{name}.weight"] + from_vectors
        new[f"{name}.bias"] = heads[f"{name}.bias"] @ of_logits + bias
    return new
