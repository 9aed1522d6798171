"""Split a corpus anew, keeping each document (or topic) on one side, with those that share its text."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, cast

from qam.corpus.folders import CORPUS_FILES, SPLITS, split_files
from qam.corpus.origins import READ_BY_MODEL, credit_of, is_chosen, manifest_of
from qam.corpus.overlap import overlapping, recurring_sentences
from qam.corpus.partition import Groups, apportion, deal, deal_together
from qam.corpus.results import SplitManifest
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, Split, pooled, read_corpus, write_corpus
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.labels import fold
from qam.schema import Document, Key

log = logging.getLogger(__name__)

SplitUnit = Literal["document", "topic"]


def _check_ratio(ratio: Sequence[float]) -> None:
    if len(ratio) != len(SPLITS) or not all(0 <= part < math.inf for part in ratio) or not any(ratio):
        raise QamError("The ratio needs three numbers, none negative and not all zero, such as 8:1:1.")


def _check_enough(count: int, by: SplitUnit, ratio: Sequence[float]) -> None:
    if count < (wanted := sum(part > 0 for part in ratio)):
        raise QamError(f"{count} {by}(s) cannot fill {wanted} splits. Add data, or put a 0 in the ratio.")


def without_overlap(split: Split, test: Split) -> tuple[Split, list[str]]:
    """Also returns the ids of the articles that were left out."""
    left_out = overlapping(split.texts, test.texts)
    return split.where(lambda text: text.id not in left_out), sorted(left_out)


def _dealt(pool: Split, name_of: Callable[[Document], str]) -> Corpus:
    parts = {name: pool.where(lambda text, name=name: name_of(text) == name) for name in SPLITS}  # type: ignore[misc]
    return {name: split for name, split in parts.items() if split}


def reduced_split(dev: Split, test: Split) -> tuple[Corpus, list[str]]:
    """Train and dev for those who have only QAM dev: 64 and 13 of the articles that do not overlap test.

    Also returns the ids of the articles that were left out. The shipped records rest on this very split, so it deals
    articles by their id alone.
    """
    clean, left_out = without_overlap(dev, test)
    articles, ratio = dict.fromkeys((text.id for text in clean.texts), 1), (64, 13, 0)
    _check_enough(len(articles), "document", ratio)
    split_of = deal(articles, apportion(len(articles), ratio), seed=0)
    return _dealt(clean, lambda text: split_of[text.id]), left_out


def _pool(corpus: PathLike) -> Split:
    """A document that two splits hold alike is kept once."""
    pool = pooled(read_corpus(corpus).values())
    first: dict[Key, Document] = {}
    for text in pool.texts if pool.is_whole else ():
        if first.setdefault(text.key, text) != text:
            raise QamError(f"Two files of {corpus} hold {text.id!r} under one topic, and differ on it. Keep one.")
    return pool.where(lambda text: first.get(text.key, text) is text)


def _topic_name(topic: str) -> str:
    return fold(topic).rstrip("? ")


def _units(keys: Iterable[Key], by: SplitUnit) -> dict[Key, str]:
    """What each document is dealt with, whatever its text: all of its id, or all of its topic."""
    if by == "document":
        return {key: key[0] for key in keys}
    topic_of = {key: _topic_name(key[1]) for key in keys}
    # Topics that share an article are joined, or that article would be on two sides.
    topics = Groups(dict.fromkeys(topic_of.values(), 1))
    first_topic: dict[str, str] = {}
    for (doc_id, _), topic in topic_of.items():
        topics.join([topic, first_topic.setdefault(doc_id, topic)])
    return {key: topics.of(topic) for key, topic in topic_of.items()}


def _sizes(keys: Iterable[Key], unit_of: Mapping[Key, str], by: SplitUnit) -> Counter[str]:
    """In what the ratio counts: documents, or topics."""
    counted = {(unit_of[key], key if by == "document" else _topic_name(key[1])) for key in keys}
    return Counter(unit for unit, _ in counted)


def _assign(pool: Split, ratio: Sequence[float], by: SplitUnit, seed: int) -> tuple[dict[Key, str], int]:
    """The split of each document, and the number of shared sentences that stand in several splits."""
    keys, annotated = [text.key for text in pool.texts], [text.key for text in pool.texts if text.argument]
    unit_of = _units(keys, by)
    sizes = _sizes(keys, unit_of, by)
    _check_enough(len(sizes), by, ratio)
    holders = recurring_sentences(pool.texts)
    ties = {sentence: {unit_of[key] for key in its_keys} for sentence, its_keys in holders.items()}
    barred = {unit_of[text.key] for text in pool.texts if is_chosen(text)}
    if barred and ratio[-1] and (not any(ratio[:-1]) or barred.issuperset(map(unit_of.get, annotated))):
        raise QamError(
            f"A model chose documents of this corpus, so their {by}s cannot be a fair test split, and no other is "
            "annotated or has a split to go to. Annotate a random sample too, or end the ratio in 0."
        )
    split_of = deal_together(sizes, _sizes(annotated, unit_of, by), ties.values(), ratio, seed, barred)
    broken = [sentence for sentence, units in ties.items() if len({split_of[unit] for unit in units}) > 1]
    if broken:
        widest = max(broken, key=lambda sentence: len(holders[sentence]))
        log.warning(
            "Shared text ties so many %ss together that a split would be left almost empty. So %d sentence(s) stand in "
            "more than one split, and `qam validate` will warn of them. The most widespread is in %d documents: %r. "
            "If that is a header or a footer, it does no harm.",
            *(by, len(broken), len(holders[widest]), widest[:120]),
        )
    totals: dict[str, int] = defaultdict(int)
    for unit, size in sizes.items():
        totals[split_of[unit]] += size
    shares = apportion(sizes.total(), ratio)
    if any(abs(totals[split] - share) > max(1, share / 5) for split, share in shares.items()):
        got, asked = (":".join(str(counts.get(split, 0)) for split in SPLITS) for counts in (totals, shares))
        why = "what a model chose out of test" if barred else "shared text together"
        log.warning("To keep %s, the splits have %s %ss in place of %s.", why, got, by, asked)
    return {key: split_of[unit] for key, unit in unit_of.items()}, len(broken)


def _spare_the_input(corpus: PathLike, output: PathLike, pool: Split) -> None:
    """A whole corpus of windows may be dealt anew where it lies, since each file gives way to one of its kind."""
    if not pool.is_whole and Path(corpus).resolve() == Path(output).resolve():
        return
    replaced = {(Path(output) / name).resolve() for name in CORPUS_FILES}
    for path in split_files(corpus).values():
        if path.resolve() in replaced:
            raise QamError(f"Writing to {output} would replace the input, {path}. Choose another folder.")


def split_corpus(
    corpus: PathLike,
    output: PathLike,
    *,
    ratio: Sequence[float] = (8, 1, 1),
    by: SplitUnit = "document",
    seed: int = 0,
    force: bool = False,
) -> SplitManifest:
    """Pool a corpus's splits and deal its documents or topics into train, dev and test. Returns the manifest.

    >>> import qam
    >>> manifest = qam.split_corpus("sample/qam", "resplit", ratio=(2, 1, 1))
    >>> list(manifest["splits"])
    ['train', 'dev', 'test']
    """
    _check_ratio(ratio)
    if by not in ("document", "topic"):
        raise QamError(f"A corpus cannot be split by {by!r}. {suggest(by, ('document', 'topic'))}")
    pool = _pool(corpus)
    _spare_the_input(corpus, output, pool)
    split_of, broken = _assign(pool, ratio, by, seed)
    dealt = _dealt(pool, lambda text: split_of[text.key])
    sizes = {
        name: {"documents": len({text.key for text in its.texts}), its.unit: len(its)} for name, its in dealt.items()
    }
    origin = {
        "made_by": "split",
        "ratio": list(ratio),
        "by": by,
        "seed": seed,
        "splits": sizes,
        "sentences_not_kept_together": broken,
        **{key: value for key, value in manifest_of(corpus).items() if key == READ_BY_MODEL},
        **credit_of(corpus),
    }
    return cast(SplitManifest, write_corpus(output, dealt, scheme_for(corpus), origin, force=force))
