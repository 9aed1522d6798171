"""Which tokens may come next, so that generated text is always a valid list of quadruplets.

Training targets list each (claim, evidence) pair once and in ascending order. The grammar allows just such
lists, which rules out repeats and guarantees an end.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from qam.models.seq2seq.encoding import Codec
from qam.schema import Quadruplet
from qam.templates import GROUP_SEPARATOR, ITEM_SEPARATOR, SLOT


class _State(NamedTuple):
    """A place between two words: the index of the next word, the slots filled so far, and what is complete."""

    word: int
    slots: dict[str, Any]
    found: tuple[Quadruplet, ...]


class _Path(NamedTuple):
    """A word under way: its remaining tokens, and the state that it leads to."""

    tokens: tuple[int, ...]
    then: _State


class Constraint:
    """Follows one window's output token by token.

    T5 splits `#1`, `#17` and `#27` unevenly, and one word's tokens may begin another's. So every word that is
    still possible is followed at once, as in a trie.
    """

    def __init__(self, codec: Codec, sentence_count: int) -> None:
        self._codec = codec
        self._last_sentence = sentence_count - 1
        self._head_size = len(codec.template.head.split())
        self._words = f"{codec.template.head} {codec.template.item}".split()
        start = _State(0, {}, ())
        self._paths = [_Path((codec.end,), start), *self._next_words(start)]
        self.quadruplets: tuple[Quadruplet, ...] = ()

    def allowed(self) -> list[int]:
        return sorted({path.tokens[0] for path in self._paths})

    def advance(self, token: int) -> None:
        paths = []
        for tokens, then in self._paths:
            if tokens[0] != token:
                continue
            if len(tokens) > 1:
                paths.append(_Path(tokens[1:], then))
            elif token == self._codec.end:
                self.quadruplets = then.found
            else:
                paths += self._next_words(then)
        self._paths = paths
        if paths:
            # What every reading agrees is complete, in case the length limit stops the output here.
            self.quadruplets = min((path.then.found for path in paths), key=len)

    def _next_words(self, state: _State) -> Iterator[_Path]:
        if state.word == len(self._words):
            yield from self._separators(state)
            return
        word = self._words[state.word]
        slot = SLOT.search(word)
        if slot is None:
            yield _Path(self._codec.phrase(word), state._replace(word=state.word + 1))
            return
        for value, text in self._values(slot[1], state):
            then = _State(state.word + 1, state.slots | {slot[1]: value}, state.found)
            yield _Path(self._codec.phrase(word.replace(slot[0], text)), then)

    def _separators(self, state: _State) -> Iterator[_Path]:
        last = Quadruplet(**state.slots)
        found = (*state.found, last)
        yield _Path((self._codec.end,), _State(0, {}, found))
        more_evidence = last.evidence < self._last_sentence
        if self._head_size and more_evidence:
            same_claim = _State(self._head_size, {"claim": last.claim, "stance": last.stance}, found)
            yield _Path(self._codec.phrase(ITEM_SEPARATOR), same_claim)
        if last.claim < self._last_sentence or (more_evidence and not self._head_size):
            yield _Path(self._codec.phrase(GROUP_SEPARATOR), _State(0, {}, found))

    def _values(self, slot: str, state: _State) -> Iterator[tuple[Any, str]]:
        if slot == "stance":
            yield from self._codec.template.stances.items()
        elif slot == "type":
            yield from ((name, name) for name in self._codec.scheme.names)
        else:
            previous = state.found[-1][:2] if state.found else (-1, -1)
            if self._head_size and slot == "claim":  # A new group needs a new claim.
                previous = (previous[0], self._last_sentence)
            for index in range(self._last_sentence + 1):
                # The latest pair that this choice can still lead to must lie beyond the previous one.
                latest = {"claim": self._last_sentence, "evidence": self._last_sentence, **state.slots, slot: index}
                if (latest["claim"], latest["evidence"]) > previous:
                    yield index, str(index + 1)
