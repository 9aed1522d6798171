"""How strongly a model doubts each label: a cross-validated regression on the shipped reader's verdicts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from qam.corpus.decisions import Decision
from qam.labels import Layer
from qam.metrics.suspects import Doubt, Fold
from qam.models.base.loading import open_run
from qam.models.extractor.reader import reader_input
from qam.models.extractor.regression import fit_logits
from qam.models.extractor.system import load_reader

# Strict, since some of the labels that it learns from are wrong.
_PENALTY = 30
# One penalty holds for all inputs, so an input that is scaled up is one whose weight is freer.
_VECTOR_SCALE = 3
_NEIGHBOUR_SCALE = 0.5
_CONSTANT = 10


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean(0)) / values.std(0, correction=0).clamp(min=1e-3)


def read_inputs(
    decisions: Sequence[Decision], layer: Layer, *, backbone: str | None = None, device: str | None = None
) -> Tensor:
    """[decisions, inputs]: the verdicts of all the reader's heads on the sentence, and its vector. No label enters.

    A type often goes on from one sentence to the next, so for types the verdicts on both neighbours are added.
    """
    offsets = (0, -1, 1) if layer == Layer.TYPE else (0,)
    texts, is_there = [], []
    for decision in decisions:
        document = decision.document
        for number in (decision.number + offset for offset in offsets):
            is_there.append(0 <= number < len(document.sentences))
            sentence = document.sentences[number if is_there[-1] else decision.number]
            texts.append(reader_input(document.topic, sentence.plain))
    run = open_run(None, backbone=backbone, device=device)
    reading = load_reader(run).read(texts, run.dtype)

    centred_logits = [logits - logits.mean(1, keepdim=True) for logits in reading.logits.values()]
    # A missing neighbour is an average one.
    verdicts = _standardised(torch.cat(centred_logits, 1)) * torch.tensor(is_there)[:, None]
    verdicts = verdicts.reshape(len(decisions), len(offsets), -1)
    vectors = reading.vectors[:: len(offsets)]
    vectors = vectors - vectors.mean(0)
    vectors = vectors / vectors.norm(dim=1).mean().clamp(min=1e-6)
    neighbours, constant = verdicts[:, 1:].flatten(1), torch.full((len(decisions), 1), _CONSTANT)
    return torch.cat([verdicts[:, 0], _VECTOR_SCALE * vectors, _NEIGHBOUR_SCALE * neighbours, constant], 1)


def doubts(decisions: Sequence[Decision], inputs: Tensor, folds: Sequence[Fold]) -> list[Doubt]:
    """A score is the weight of the other labels, in a regression that has not seen the label's document."""
    names = sorted({decision.label for decision in decisions})
    given = torch.tensor([names.index(decision.label) for decision in decisions])
    untaught, found = torch.zeros(inputs.shape[1], len(names)), []
    for learned, judged in folds:
        weights = fit_logits(inputs[learned].matmul, given[learned], _PENALTY, untaught)
        for number, chances in zip(judged, (inputs[judged] @ weights).softmax(1).tolist(), strict=True):
            by_label = dict(zip(names, chances, strict=True))
            own_chance = by_label.pop(decisions[number].label)
            best_other = max(by_label, key=by_label.__getitem__)
            found.append(Doubt(decisions[number], best_other, 1 - own_chance))
    return found
