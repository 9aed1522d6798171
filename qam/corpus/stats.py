"""Corpus statistics. Windows are counted as in the paper's Table 2."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from qam.corpus.results import SplitStats
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import read_contents
from qam.files.text import PathLike
from qam.schema import Document, Scheme, Stance, Window


def _type_counts(evidence: Iterable[tuple[Hashable, str | None]], scheme: Scheme) -> tuple[dict[str, int], int]:
    """Of pairs of a sentence and its type: how many have each type, and how many have none."""
    types = Counter(kind for _, kind in set(evidence))
    untyped = types.pop(None, 0)
    return {name: types[name] for name in (*scheme.names, *sorted(map(str, types)))}, untyped


def _window_stats(windows: Sequence[Window], scheme: Scheme) -> SplitStats:
    # The paper counts a text once, whatever its article. It counts again only under an article's further topic.
    topics_of: dict[str, dict[str, int]] = defaultdict(dict)
    quadruplets = set()
    for window in sorted(windows, key=lambda window: window.key):
        topics = topics_of[window.doc_id]
        nth_topic = topics.setdefault(window.topic, len(topics))
        for claim, evidence, stance, kind in window.labels:
            quadruplets.add(
                ((nth_topic, window.sentences[claim]), (nth_topic, window.sentences[evidence]), stance, kind)
            )
    types, untyped = _type_counts(((evidence, kind) for _, evidence, _, kind in quadruplets), scheme)
    return {
        "topics": len({window.topic for window in windows}),
        "documents": len({window.key for window in windows}),
        "paragraphs": len(windows),
        "claims": len({quadruplet[0] for quadruplet in quadruplets}),
        "evidence": len({quadruplet[1] for quadruplet in quadruplets}),
        "quadruplets": len(quadruplets),
        "types": types,
        "untyped": untyped,
    }


def _document_stats(documents: Sequence[Document], scheme: Scheme) -> SplitStats:
    arguments = [document.argument for document in documents if document.argument is not None]
    stances = Counter(stance for argument in arguments for stance in argument.claims.values())
    links = [(number, q) for number, argument in enumerate(arguments) for q in argument.quadruplets]
    types, untyped = _type_counts((((number, q.evidence), q.type) for number, q in links), scheme)
    return {
        "topics": len({document.topic for document in documents}),
        "documents": len(documents),
        "paragraphs": sum(len(set(document.paragraphs)) for document in documents),
        "claims": stances.total(),
        "evidence": len({(number, q.evidence) for number, q in links}),
        "quadruplets": len(links),
        "types": types,
        "untyped": untyped,
        "sentences": sum(len(document.sentences) for document in documents),
        "unannotated": len(documents) - len(arguments),
        "stances": {stance.value: stances[stance] for stance in Stance},
        "claims_without_stance": stances[None],
        "claims_without_evidence": stances.total() - len({(number, q.claim) for number, q in links}),
    }


def corpus_stats(corpus_or_file: PathLike) -> dict[str, SplitStats]:
    """Counts for each split. Of windows, claims, evidence and quadruplets are distinct texts, whichever hold them.

    >>> import qam
    >>> qam.corpus_stats("sample/qam")["test"]["paragraphs"]
    8
    """
    scheme = scheme_for(corpus_or_file)
    return {
        split: _window_stats(content.windows, scheme) if content.windows else _document_stats(content.documents, scheme)
        for split, content in read_contents(corpus_or_file).items()
    }
