"""Ratings reduced to sums over items, so that one matrix serves an estimate and its interval."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qam.metrics.agreement.ratings import Answers
from qam.metrics.intervals import Floats


class Totals(NamedTuple):
    """Sums over the items of each row of totals, which is the first axis of every field."""

    items: Floats
    # An item's share of pairs of answers that match, and its matches as Krippendorff weighs them.
    agreement: Floats
    matches: Floats
    # By label: its share of an item's answers, its answers, and the pairs of answers that match on it.
    shares: Floats
    votes: Floats
    label_matches: Floats
    # By annotator: their answers, and the others' answers that match them.
    annotator_answers: Floats
    annotator_matches: Floats
    # [row, pair, label]: how often each of the two gave the label, on the items that they share.
    first: Floats
    second: Floats


def _ordered_by_work(answers: Answers) -> list[str]:
    """The annotators, in an order that pseudonyms keep. The order of sums, and so their last digit, follows it."""
    work: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for given, items in answers:
        labels = sorted(given.values())
        for name, label in given.items():
            work[name][label, *labels] += items
    return sorted(work, key=lambda name: sorted(work[name].items()))


class Tally:
    """The items that have two or more labels. A pattern says who gave which label, and stands for all such items."""

    def __init__(self, answers: Answers, labels: Sequence[str] = (), *, anonymous: bool = True) -> None:
        compared = [(given, items) for given, items in answers if len(given) > 1]
        self.labels = list(labels or sorted({label for given, _ in compared for label in given.values()}))
        self.annotators = (
            _ordered_by_work(compared) if anonymous else sorted({n for given, _ in compared for n in given})
        )
        who, what = ({name: n for n, name in enumerate(names)} for names in (self.annotators, self.labels))
        # An answer is one number: annotator * labels + label.
        patterns = [tuple(sorted(who[n] * len(what) + what[label] for n, label in its.items())) for its, _ in compared]
        counts = dict.fromkeys(sorted(set(patterns)), 0)
        for pattern, (_, items) in zip(patterns, compared, strict=True):
            counts[pattern] += items
        position = {pattern: n for n, pattern in enumerate(counts)}
        # Of each of the compared answers.
        self.patterns = [position[pattern] for pattern in patterns]
        self.weights = np.array(list(counts.values()), dtype=np.float64)

        # These three have an entry for each answer of each pattern.
        self._pattern = np.repeat(np.arange(len(counts)), np.array(list(map(len, counts)), dtype=np.int64))
        numbers = np.fromiter(chain.from_iterable(counts), dtype=np.int64)
        self._annotator, self._label = np.divmod(numbers, max(len(what), 1))
        self._answers = self._by_pattern(numbers, len(who) * len(what))
        self.votes: Floats = self._by_pattern(self._label, len(what)).toarray()

        rated = self._by_pattern(self._annotator, len(who))
        shared = sparse.triu(rated.T @ rated, 1).tocoo()
        self._pair_codes = np.sort(shared.row.astype(np.int64) * len(who) + shared.col)
        # [pair, 2], for the pairs that share an item.
        self.pairs = np.column_stack(np.divmod(self._pair_codes, max(len(who), 1)))
        self._rated_most = np.bincount(self._annotator, minlength=len(who)) > len(counts) / 2

    def _by_pattern(self, columns: Any, width: int, values: Floats | None = None) -> Any:
        values = np.ones(len(columns)) if values is None else values
        return sparse.csr_array((values, (self._pattern, columns)), shape=(len(self.weights), width))

    def _pair_of(self, one: Any, other: Any) -> Any:
        """The positions of these pairs of annotators, and -1 for those who share no item."""
        codes = np.minimum(one, other).astype(np.int64) * len(self.annotators) + np.maximum(one, other)
        found = np.searchsorted(self._pair_codes, codes).clip(max=len(self._pair_codes) - 1)
        return np.where(self._pair_codes[found] == codes, found, -1)

    def given(self) -> Floats:
        """[annotator, label]: how often it was given."""
        return np.asarray(self.weights @ self._answers).reshape(len(self.annotators), len(self.labels))

    def confusions(self) -> Floats:
        """[pair, the first one's label, the second one's label]"""
        size = len(self.labels)
        confusions = np.zeros((len(self.pairs), size, size))
        if len(self.pairs):
            together = sparse.triu(self._answers.T @ (self._answers * self.weights[:, None]), 1).tocoo()
            (one, ones_label), (other, others_label) = np.divmod(together.row, size), np.divmod(together.col, size)
            confusions[self._pair_of(one, other), ones_label, others_label] = together.data
        return confusions

    def by_annotator(self) -> list[tuple[Any, Any]]:
        """The patterns that each annotator is in, in order, and their label in each."""
        order = np.argsort(self._annotator, kind="stable")
        ends = np.cumsum(np.bincount(self._annotator))[:-1]
        return list(zip(np.split(self._pattern[order], ends), np.split(self._label[order], ends), strict=True))

    def sums(self) -> Any:
        """A row for each pattern. `totals` takes the sum of any rows apart again."""
        raters = self.votes.sum(1, keepdims=True)
        label_matches = self.votes * (self.votes - 1) / 2
        matches = 2 * label_matches.sum(1, keepdims=True) / (raters - 1)
        own = np.hstack(
            [np.ones_like(raters), matches / raters, matches, self.votes / raters, self.votes, label_matches]
        )
        others_matching = self.votes[self._pattern, self._label] - 1
        by_annotator = self._by_pattern(self._annotator, len(self.annotators), others_matching)
        return sparse.hstack([sparse.csr_array(own), by_annotator, self._answers, self._marginals()], format="csr")

    def _marginals(self) -> Any:
        """Each annotator's answers on the items shared with each partner, in columns of [pair, side, label].

        For a partner who rated most items, it holds the answers on the other items, to be subtracted. So when all rate
        all it is empty, where it would have an entry for each item and pair.
        """
        size, rows, columns = len(self.labels), [], []
        rated_by = self._by_pattern(self._annotator, len(self.annotators)).T.tocsr()
        for partner, rated_most in enumerate(self._rated_most):
            patterns = rated_by.indices[rated_by.indptr[partner] : rated_by.indptr[partner + 1]]
            if rated_most:
                patterns = np.setdiff1d(np.arange(len(self.weights), dtype=patterns.dtype), patterns)
            answers = self._answers[patterns].tocoo()
            annotator, label = np.divmod(answers.col, size)
            pair = self._pair_of(annotator, partner)
            rows.append(patterns[answers.row][pair >= 0].astype(np.int32))
            columns.append(((2 * pair + (annotator > partner)) * size + label)[pair >= 0].astype(np.int32))
        cells = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.ones(len(cells[0])), cells), shape=(len(self.weights), 2 * size * len(self.pairs)))

    def totals(self, summed: Floats) -> Totals:
        """Each row of `summed` is a sum of rows of `sums`."""
        size, people = len(self.labels), len(self.annotators)
        widths = [3, size, size, size, people, people * size]
        own, shares, votes, label_matches, by_annotator, given, marginals = np.split(summed, np.cumsum(widths), axis=1)
        given, marginals = given.reshape(len(summed), people, size), marginals.reshape(len(summed), -1, 2, size)
        to_subtract = self._rated_most[self.pairs[:, ::-1], None]
        marginals = np.where(to_subtract, given[:, self.pairs] - marginals, marginals)
        first, second = marginals[:, :, 0], marginals[:, :, 1]
        items, agreement, matches = own.T
        return Totals(
            items, agreement, matches, shares, votes, label_matches, given.sum(2), by_annotator, first, second
        )
