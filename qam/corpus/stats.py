"""Corpus statistics. Windows are counted as in the paper's Table 2."""

from collections import Counter
from collections.abc import Hashable

from qam.corpus.results import SplitStats
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Split, read_corpus
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.schema import Argument, Stance


def split_stats(split: Split, scheme: Scheme) -> SplitStats:
    sentences: set[Hashable] = set()
    claims: set[tuple[Hashable, Stance | None]] = set()
    links: set[tuple[Hashable, Hashable, Stance | None, str | None]] = set()
    for text, names in zip(split.texts, split.sentence_names(), strict=True):
        sentences.update(names)
        claims.update((names[claim], stance) for claim, stance in (text.argument or Argument()).claims.items())
        links.update((names[claim], names[evidence], stance, kind) for claim, evidence, stance, kind in text.labels)
    stances = Counter(stance for _, stance in claims)
    types = Counter(kind for _, kind in {(evidence, kind) for _, evidence, _, kind in links})
    untyped = types.pop(None, 0)
    return {
        "topics": len({text.topic for text in split.texts}),
        "documents": len({text.key for text in split.texts}),
        "paragraphs": sum(len(set(text.paragraphs)) for text in split.texts),
        "claims": len(dict(claims)),
        "evidence": len({link[1] for link in links}),
        "quadruplets": len(links),
        "types": {name: types[name] for name in (*scheme.names, *sorted(map(str, types)))},
        "untyped": untyped,
        "sentences": len(sentences),
        "unannotated": sum(text.argument is None for text in split.texts),
        "stances": {stance.value: stances[stance] for stance in Stance},
        "claims_without_stance": stances[None],
        "claims_without_evidence": len(dict(claims).keys() - {link[0] for link in links}),
    }


def corpus_stats(corpus_or_file: PathLike) -> dict[str, SplitStats]:
    """Counts for each split. Of windows, claims, evidence and quadruplets are distinct texts, whichever hold them.

    >>> import qam
    >>> qam.corpus_stats("sample/qam")["test"]["paragraphs"]
    8
    """
    scheme = scheme_for(corpus_or_file)
    return {name: split_stats(split, scheme) for name, split in read_corpus(corpus_or_file).items()}
