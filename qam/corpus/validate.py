"""Find broken labels, and leaks between splits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from qam.corpus.entries import read_entries
from qam.corpus.folders import split_files
from qam.corpus.overlap import shared_sentences
from qam.corpus.results import Validation
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, Split, parse_split
from qam.files.text import PathLike
from qam.schema import Argument, Key

# A footer that every text carries must not bury the other warnings.
_MOST_LEAKS_LISTED = 20


def _oddities(path: Path, split: Split) -> Iterator[str]:
    """A corpus may do without stances or types altogether, so only a gap among them is odd."""
    given: dict[tuple[Key, str, str], list[str | None]] = defaultdict(list)
    for text in split.texts:
        for claim, stance in (text.argument or Argument()).claims.items():
            given[text.key, "stance", text.plain[claim]].append(stance)
        for label in text.labels:
            given[text.key, "type", text.plain[label.evidence]].append(label.type)
    for part, holders in (("stance", "claims"), ("type", "links")):
        values = [value for (_, its_part, _), its in given.items() if its_part == part for value in its]
        if any(values) and (count := values.count(None)):
            yield f"{path}: {count} {holders} have no {part} yet. A model can train on them, but learns no {part}."
    for ((name, _), _, sentence), values in given.items():
        if len(found := sorted(set(filter(None, values)))) > 1:
            yield f"{path}: in {name}, {sentence[:60]!r} is {' and '.join(found)}. Check that both are meant."


def overlaps(corpus: Corpus) -> Iterator[tuple[str, str, set[str], Counter[str]]]:
    """For each two splits: their names, the ids in both, and how many sentences the first one's others share."""
    for (name, split), (other_name, other) in combinations(corpus.items(), 2):
        in_both = {text.id for text in split.texts} & {text.id for text in other.texts}
        rest = [text for text in split.texts if text.id not in in_both]
        yield name, other_name, in_both, Counter(shared_sentences(rest, other.texts))


def leaks(corpus: Corpus) -> Iterator[str]:
    for name, other_name, in_both, shared in overlaps(corpus):
        noun = "Document" if corpus[name].is_whole else "Article"
        for doc_id in sorted(in_both):
            yield f"{noun} {doc_id} is in both {name} and {other_name}."
        for doc_id, count in shared.most_common(_MOST_LEAKS_LISTED):
            yield f"{noun} {doc_id} of {name} shares {count} sentence(s) with {other_name}."
        if (more := len(shared) - _MOST_LEAKS_LISTED) > 0:
            yield f"{more} more of {name} share sentences with {other_name}. Do the texts carry a header or a footer?"


def validate_corpus(corpus_or_file: PathLike, *, scheme: PathLike | None = None) -> Validation:
    """Errors make a corpus unusable; warnings can flatter a score.

    >>> import qam
    >>> qam.validate_corpus("sample/qam")
    {'errors': [], 'warnings': []}
    """
    label_scheme = scheme_for(corpus_or_file, scheme)
    errors: list[str] = []
    warnings: list[str] = []
    corpus = {}
    for name, path in split_files(corpus_or_file).items():
        corpus[name] = split = parse_split(read_entries(path), path, label_scheme, errors=errors)
        warnings += _oddities(path, split)
    return {"errors": errors, "warnings": [*warnings, *leaks(corpus)]}
