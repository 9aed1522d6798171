"""Which side a whole document takes. That is a decision of its own: a quiet opinion has a side, and no claim.

Two small regressions judge each sentence. One says from the reader's verdicts whether it takes a side on the topic.
The other is for short sentences, which may answer without naming the topic, as "Yes, please" does.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor

from qam.models.base import runs
from qam.models.extractor.features import inputs_of
from qam.models.extractor.reader import stems_of
from qam.models.sentence.batches import Outputs, Reader, Recalling, Texts
from qam.models.sentence.stored import ADAPTER_FILE
from qam.resources import resource
from qam.schema import Document, Side
from qam.text.languages import word_count

MOST_WORDS_OF_AN_ANSWER = 12
# The classes of the second regression. None is a sentence that only the topic can judge.
ANSWERS = (*Side, None)
_APPROVAL = "I am in favour of this proposal."
_VERDICTS = ("claim", "evidence", "own_evidence", "stance", "served_stance")
_OF_ANY_TOPIC = stems_of("should would this that house believes")


def _odds(reading: Outputs) -> Tensor:
    return torch.stack([reading.logits[name][:, 1] - reading.logits[name][:, 0] for name in _VERDICTS], 1)


def side_inputs(reading: Outputs) -> Tensor:
    """Whether there is a side does not depend on which, so neither side is dropped more often than the other."""
    odds = _odds(reading)
    return torch.cat([odds[:, :3], odds[:, 3:].abs(), torch.ones(len(odds), 1)], 1)


def answer_inputs(texts: Sequence[Texts], has_side: Tensor, reader: Reader | Recalling, dtype: torch.dtype) -> Tensor:
    """`texts` are the reader's inputs, and `has_side` the first regression's log odds for them."""
    alone = reader.read([(sentence, _APPROVAL) for sentence, _ in texts], dtype)
    names_topic = torch.tensor([float(bool(stems_of(its[0]) & stems_of(its[1]) - _OF_ANY_TOPIC)) for its in texts])
    return torch.cat([alone.vectors, _odds(alone), torch.stack([has_side, names_topic, torch.ones(len(texts))], 1)], 1)


class Sides(NamedTuple):
    """The weights of the two regressions."""

    has_side: Tensor  # [inputs]
    answers: Tensor  # [inputs, ANSWERS]

    def of_sentences(self, texts: Sequence[Texts], reader: Reader | Recalling, dtype: torch.dtype) -> Tensor:
        """[sentences, sides]: the chance of each."""
        reading = reader.read(texts, dtype)
        has_side, against = side_inputs(reading) @ self.has_side, reading.logits["stance"].softmax(1)[:, 1]
        chances = torch.stack(
            [has_side.sigmoid() * (1 - against), has_side.sigmoid() * against, (-has_side).sigmoid()], 1
        )
        if short := [n for n, its in enumerate(texts) if word_count(its[0]) <= MOST_WORDS_OF_AN_ANSWER]:
            inputs = answer_inputs([texts[n] for n in short], has_side[short], reader, dtype)
            as_answer = (inputs @ self.answers).softmax(1)
            chances[short] = as_answer[:, :-1] + as_answer[:, -1:] * chances[short]
        return chances

    def of_documents(self, documents: Sequence[Document], reader: Recalling, dtype: torch.dtype) -> list[Side]:
        chances = self.of_sentences(inputs_of(documents), reader, dtype)
        return list(map(_side, chances.split([len(document.sentences) for document in documents])))


def _side(chances: Tensor) -> Side:
    """One sentence may bear the side of a whole text. The mean of the odds allows that, and favours no long text."""
    support, against, neither = chances.T
    if not len(chances) or ((support + against) / neither.clamp(min=1e-6)).mean() < 1:
        return Side.NEITHER
    return Side.SUPPORT if support.sum() >= against.sum() else Side.AGAINST


def adapter_hash(reader: Path) -> str:
    path = reader / ADAPTER_FILE
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def load_sides(reader: Path) -> Sides | None:
    """They were fitted for the readers that ship, and hold for any run that was adapted from one."""
    wanted = adapter_hash(reader)
    for path in resource("models", "sides").glob("*.safetensors"):
        with safe_open(path, "pt") as stored:
            if stored.metadata()["adapter"] == wanted:
                return Sides(**runs.read_tensors(path))
    return None
