"""What the linker sees: the reader's verdicts, a few words that join sentences, and how alike neighbours are."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from qam.models.extractor.layout import layout_of, unknown_layout
from qam.models.extractor.reader import FIRST_TYPES, reader_input, stems_of
from qam.models.sentence.batches import Outputs, Reader, Texts
from qam.schema import Document
from qam.text.languages import word_count

# Evidence is sought this many sentences to either side of a claim, which covers 99% of the pairs in QAM dev.
REACH = 10
OFFSETS = range(-REACH, REACH + 1)

_CUES = {
    "example": r"^\W*(for (example|instance)|in one |such as|take )",
    "contrast": r"^\W*(however|but|yet|on the other|although|nevertheless|in contrast|conversely|despite|still|while"
    r"|others|some|critics|opponents|proponents|supporters)\b",
    "demonstrative": r"^\W*(this|these|that|those|such)\b",
    "pronoun": r"^\W*(it|they|he|she|his|her|their|its)\b",
    "addition": r"^\W*(also|additionally|in addition|moreover|furthermore|another|similarly|likewise|finally|first"
    r"|second|third|lastly)",
    "conclusion": r"^\W*(therefore|thus|hence|so|as a result|consequently|in short|overall)\b",
    "continuation": r"^\W*(and|or|if|when|because|in fact|indeed)\b",
    "number": r"\d",
    "speech": r"\b(said|says|told|added|argue[sd]?|wrote|writes|according to|state[sd])\b",
    "personal": r"\b(I|we|you|my|our|your)\b",
    "citation": r"\[ref\]\W*$",
    "question": r"\?\W{0,5}$",
    "heading": r"\w$",
    "colon": r":$",
}
_CUE_PATTERNS = [re.compile(pattern, re.IGNORECASE) for pattern in _CUES.values()]
PRONOUN_CUES = [list(_CUES).index(name) for name in ("demonstrative", "pronoun")]
ENDING_CUES = [list(_CUES).index(name) for name in ("citation", "question", "heading", "colon")]
# The first two measures.
CLAIM, EVIDENCE = 0, 1


class Features(NamedTuple):
    """The sentences of several passages, end to end. A neighbour is the sentence at one of `OFFSETS`."""

    claim: Tensor  # [sentences]: log odds
    measures: Tensor  # [sentences, measures]
    cues: Tensor  # [sentences, cues]
    likeness: Tensor  # [sentences, offsets, kinds]
    stance: Tensor  # [sentences, 2]: log odds of Against, as a claim and as evidence
    types: Tensor  # [sentences, types]: log probabilities
    neighbours: Tensor  # [sentences, offsets]: their rows
    present: Tensor  # [sentences, offsets]: whether the passage has that neighbour
    marks: Tensor  # This and the next are a `Layout`.
    paragraphs: Tensor


def inputs_of(passages: Sequence[Document]) -> list[Texts]:
    return [reader_input(passage.topic, sentence.plain) for passage in passages for sentence in passage.sentences]


def read_passages(reader: Reader, passages: Sequence[Document], dtype: torch.dtype) -> Outputs:
    return reader.read(inputs_of(passages), dtype)


def passage_features(passages: Sequence[Document], reading: Outputs, *, with_layout: bool = True) -> Features:
    sentences = [reader_input(p.topic, sentence.plain)[0] for p in passages for sentence in p.sentences]
    seen = features_of(sentences, [len(passage.sentences) for passage in passages], reading)
    return seen._replace(**layout_of(passages)._asdict()) if with_layout else seen


def features_of(sentences: Sequence[str], sizes: Sequence[int], reading: Outputs) -> Features:
    count = len(sentences)
    passage_of = torch.repeat_interleave(torch.tensor(sizes))
    wanted = torch.arange(count)[:, None] + torch.tensor(OFFSETS)
    neighbours = wanted.clamp(0, count - 1)
    present = (neighbours == wanted) & (passage_of[neighbours] == passage_of[:, None])

    odds = {name: logits[:, 1] - logits[:, 0] for name, logits in reading.logits.items()}
    types = reading.logits["evidence_type"].log_softmax(1)
    stance = torch.stack([odds["stance"], odds["served_stance"]], 1)
    lengths = torch.tensor([math.log(max(1, word_count(sentence))) for sentence in sentences])
    first_types = reading.logits[FIRST_TYPES].softmax(1) if FIRST_TYPES in reading.logits else types.exp()
    verdicts = [odds["claim"], odds["evidence"], odds["claim"].sigmoid(), odds["own_evidence"], lengths]
    measures = torch.cat([torch.stack(verdicts, 1), stance.abs(), first_types], 1)
    cues = torch.tensor([[float(bool(cue.search(sentence))) for cue in _CUE_PATTERNS] for sentence in sentences])

    stems = list(map(stems_of, sentences))
    shared_words = torch.tensor(
        [
            [len(own & stems[n]) / math.sqrt((1 + len(own)) * (1 + len(stems[n]))) for n in row]
            for own, row in zip(stems, neighbours.tolist(), strict=True)
        ]
    )
    leaning = torch.tanh(stance / 2)
    same_side = leaning[:, :1] * leaning[neighbours, 1]
    likeness = torch.stack([shared_words, same_side], 2)
    return Features(odds["claim"], measures, cues, likeness, stance, types, neighbours, present, *unknown_layout(count))
