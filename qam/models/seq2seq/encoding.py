"""Windows as token ids: the marked input of the paper's section 5.1, and the target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from qam.errors import QamError
from qam.labels import Scheme
from qam.schema import Quadruplet, Stance, Window
from qam.templates import GROUP_SEPARATOR, UNKNOWN_STANCE, UNKNOWN_TYPE, Template

SENTENCE_START, SENTENCE_END = "<SS>", "<SE>"
# Attention needs memory by the square: at this length, 8 GiB for each layer of t5-small.
MOST_TOKENS = 16_384
_KNOWN_STANCE = "$known"
_MARKED_WORD = re.compile(r"(\S*\$\S*)")


class Target(NamedTuple):
    tokens: list[int]
    # How many times each token counts in the loss.
    weights: list[int]


@dataclass(frozen=True)
class Source:
    tokens: list[int]
    # Where each <SS> stands: the topic's, then each sentence's.
    markers: list[int]

    @property
    def sentence_count(self) -> int:
        return len(self.markers) - 1


def extend_vocabulary(tokenizer: Any, scheme: Scheme) -> None:
    """Add the markers, and any label that T5's vocabulary cannot spell (one in Chinese, say)."""
    tokenizer.add_tokens([SENTENCE_START, SENTENCE_END], special_tokens=True)
    unspellable = [name for name in scheme.names if tokenizer.unk_token_id in tokenizer.encode(name)]
    tokenizer.add_tokens([GROUP_SEPARATOR, *unspellable])


class Codec:
    """A tokenizer and a template together."""

    def __init__(self, tokenizer: Any, template: Template, scheme: Scheme) -> None:
        self.tokenizer = tokenizer
        self.template = template
        self.scheme = scheme
        self.end: int = tokenizer.eos_token_id
        self._phrases: dict[str, tuple[int, ...]] = {}

    def sources(self, windows: Sequence[Window]) -> list[Source]:
        """Nothing is padded or cut, and a marker typed in a sentence stays ordinary text."""
        start, end = self.tokenizer.convert_tokens_to_ids([SENTENCE_START, SENTENCE_END])
        sources = []
        for window in windows:
            lines = [f"#{n}: {text}" for n, text in enumerate((f"Topic: {window.topic}", *window.sentences))]
            encoded = self.tokenizer(lines, add_special_tokens=False, split_special_tokens=True, verbose=False)
            tokens: list[int] = []
            markers = []
            for line in encoded["input_ids"]:
                markers.append(len(tokens))
                tokens += [start, *line, end]
            if len(tokens) >= MOST_TOKENS:
                raise QamError(
                    f"A window of article {window.doc_id} has {len(tokens):,} tokens, and the limit for T5 is "
                    f"{MOST_TOKENS:,}. Cut it into windows of about 31 sentences."
                )
            sources.append(Source([*tokens, self.end], markers))
        return sources

    def target(self, labels: Sequence[Quadruplet]) -> list[int]:
        return [*self.tokenizer.encode(self.template.render(labels), add_special_tokens=False, verbose=False), self.end]

    def weighted_target(self, labels: Sequence[Quadruplet], stance_weight: int = 1, other_weight: int = 1) -> Target:
        """A stance or a type that nobody gave gets a stand-in, which weighs nothing.

        The first token of a stance decides it, and has `stance_weight`. What follows the last weight is left off.
        """
        marked = {stance: _KNOWN_STANCE + phrase for stance, phrase in self.template.stances.items()}
        stand_ins = {UNKNOWN_STANCE: self.template.stances[Stance.SUPPORT], UNKNOWN_TYPE: self.scheme.names[-1]}
        tokens: list[int] = []
        weights: list[int] = []
        for part in _MARKED_WORD.split(replace(self.template, stances=marked).render(labels)):
            mark = next((mark for mark in (_KNOWN_STANCE, *stand_ins) if mark in part), None)
            text = part.replace(mark, stand_ins.get(mark, "")) if mark else part.strip()
            encoded = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
            its_weights = [0 if mark in stand_ins else other_weight] * len(encoded)
            if mark == _KNOWN_STANCE:
                its_weights[0] = stance_weight
            tokens += encoded
            weights += its_weights
        tokens.append(self.end)
        weights.append(other_weight)
        length = max((place + 1 for place, weight in enumerate(weights) if weight), default=1)
        return Target(tokens[:length], weights[:length])

    def phrase(self, text: str) -> tuple[int, ...]:
        if text not in self._phrases:
            self._phrases[text] = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        return self._phrases[text]

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))
