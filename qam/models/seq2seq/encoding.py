"""Windows as token ids: the marked input of the paper's section 5.1, and the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qam.errors import QamError
from qam.schema import Quadruplet, Scheme, Stance, Window
from qam.templates import GROUP_SEPARATOR, UNKNOWN_STANCE, UNKNOWN_TYPE, Template

SENTENCE_START, SENTENCE_END = "<SS>", "<SE>"
# Attention needs memory by the square: at this length, 8 GiB for each layer of t5-small.
MOST_TOKENS = 16_384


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

    def partial_target(self, labels: Sequence[Quadruplet]) -> tuple[list[int], list[int]]:
        """The target, with a stand-in for each stance or type that nobody gave; and where the stand-ins' tokens are."""
        if all(label.stance and label.type for label in labels):
            return self.target(labels), []
        tokens: list[int] = []
        unknown: list[int] = []
        for word in self.template.render(labels).split():
            filled = word.replace(UNKNOWN_STANCE, self.template.stances[Stance.SUPPORT])
            filled = filled.replace(UNKNOWN_TYPE, self.scheme.names[-1])
            start = len(tokens)
            tokens += self.phrase(filled)
            if filled != word:
                unknown += range(start, len(tokens))
        return [*tokens, self.end], unknown

    def stance_target(self, labels: Sequence[Quadruplet]) -> tuple[list[int], list[int]]:
        """The target of labels in which only the stances are known; and where all its other tokens are."""
        stances = (label.stance for label in sorted(labels) if label.stance)
        tokens: list[int] = []
        unknown: list[int] = []
        for word in self.template.render(label._replace(stance=None) for label in labels).split():
            start = len(tokens)
            if UNKNOWN_STANCE in word:
                tokens += self.phrase(word.replace(UNKNOWN_STANCE, self.template.stances[next(stances)]))
                unknown += range(start + 1, len(tokens))  # The first token decides.
            else:
                tokens += self.phrase(word.replace(UNKNOWN_TYPE, self.scheme.names[-1]))
                unknown += range(start, len(tokens))
        return tokens, unknown

    def phrase(self, text: str) -> tuple[int, ...]:
        if text not in self._phrases:
            self._phrases[text] = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        return self._phrases[text]

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))
