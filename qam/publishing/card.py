"""The data card. It states what the files show, and marks a gap where only the author knows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from qam.annotation.history import State
from qam.corpus.origins import CHOSEN_COLUMN, is_chosen
from qam.corpus.results import SplitStats
from qam.corpus.splits import Corpus, pooled
from qam.corpus.validate import overlaps
from qam.labels import Scheme
from qam.metrics.agreement.ratings import MAIN, is_pilot, round_title
from qam.publishing.campaigns import CampaignRecord, Source
from qam.reports.base.wording import STATISTICS, interval, value
from qam.schema import Key
from qam.version import __version__

GAP = "TO BE FILLED IN"

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M")


@dataclass
class Facts:
    """All of it is public. `origin` is the corpus's manifest, of which only numbers and qam's own words are shown."""

    splits: Corpus
    stats: Mapping[str, SplitStats]
    scheme: Scheme
    files: Collection[str]
    with_text: bool
    metadata: Sequence[str]
    derived_from: Sequence[str]
    origin: Mapping[str, Any]
    campaign: CampaignRecord | None
    sources: Mapping[Key, Source]
    has_numbers: bool
    config: Mapping[str, Any]


class _Markdown(str):
    """Text that is not to be escaped."""


def _as_text(shown: object) -> str:
    """Every value of the template passes through here, so that a user's text stays text, and on one line."""
    if isinstance(shown, _Markdown):
        return shown
    if isinstance(shown, int):
        return f"{shown:,}"
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(_CONTROL.sub(" ", str(shown)).split()))


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if total else "0"


def _shares(counts: Sequence[Mapping[str | None, int]]) -> dict[str | None, list[str]]:
    """For each label, a cell for each split. Empty if nothing has a label."""
    names = dict.fromkeys(name for its in counts for name in its)
    if not any(its.get(name) for its in counts for name in names if name):
        return {}
    shown = [name for name in names if name] + [None] * any(its.get(None) for its in counts)
    return {name: [_share(its.get(name, 0), sum(its.values())) for its in counts] for name in shown}


def _overlaps(splits: Corpus) -> Iterator[str]:
    for name, other_name, in_both, shared in overlaps(splits):
        if in_both:
            yield f"{len(in_both):,} document(s) are in both {name} and {other_name}."
        if shared:
            yield f"{len(shared):,} document(s) of {name} share {shared.total():,} sentence(s) with {other_name}."


def _sources(facts: Facts) -> dict[Source, list[int]]:
    """For each source of labels that occurs, its documents in each split."""
    keys = ({text.key for text in split.texts} for split in facts.splits.values())
    counts = [Counter(map(facts.sources.get, its)) for its in keys]
    return {source: [its[source] for its in counts] for source in Source if any(its[source] for its in counts)}


def _agreement_tables(report: Mapping[str, Any]) -> dict[str, dict[str, Mapping[str, Any]]]:
    """By round, the layers that have figures. A typing campaign has one."""
    rounds = {round_title(MAIN): report, **{round_title(name): report[name] for name in filter(is_pilot, report)}}
    layers = {title: its.get("layers") or {"type": its} for title, its in rounds.items() if its}
    measured = {title: {name: it for name, it in its.items() if it["items"]} for title, its in layers.items()}
    return {title: its for title, its in measured.items() if its}


def _figure(figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    return f"{value(figure)} ({interval(figure)})"


def _front_matter(facts: Facts) -> _Markdown:
    rows = sum(map(len, facts.splits.values()))
    header = {
        "task_categories": ["text-classification"],
        "tags": ["argument-mining"],
        "size_categories": [_SIZES[max(0, len(str(rows)) - 3)]],
        "configs": [facts.config],
    }
    return _Markdown(yaml.safe_dump(header, sort_keys=False).rstrip())


def data_card(facts: Facts) -> str:
    environment = Environment(
        loader=PackageLoader("qam.publishing", "."),
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    whole, stats = pooled(facts.splits.values()), facts.stats.values()
    arguments = [text.argument for text in whole.texts if text.argument]
    texts = [(document.topic, document.text) for document in whole.documents]
    return environment.get_template("card.md.jinja").render(
        vars(facts),
        front_matter=_front_matter(facts),
        version=__version__,
        guidelines=[name for name in facts.files if name.startswith("guidelines/")],
        of_windows=not whole.is_whole,
        topics=list(dict.fromkeys(text.topic for text in whole.texts)),
        documents=len({text.key for text in whole.texts}),
        total=lambda key: sum(dict(its).get(key, 0) for its in stats),  # type: ignore[misc]
        stances=_shares([{**its["stances"], None: its["claims_without_stance"]} for its in stats]),  # type: ignore[dict-item]
        types=_shares([{**its["types"], None: its["untyped"]} for its in stats]),  # type: ignore[dict-item]
        typed_twice=any(sum(its["types"].values()) + its["untyped"] > its["evidence"] for its in stats),
        has_scores=any(argument.claim_scores or argument.link_scores for argument in arguments),
        sources=_sources(facts),
        chosen=sum(map(is_chosen, whole.texts)),
        chosen_column=CHOSEN_COLUMN,
        copies=len(texts) - len(set(texts)),
        overlaps=list(_overlaps(facts.splits)),
        agreement=_agreement_tables(facts.campaign.agreement) if facts.campaign else {},
        statistics=STATISTICS,
        states=State,
        figure=_figure,
        share=_share,
        code=lambda name: _Markdown(f"`{name}`"),
        link=lambda name: _Markdown(f"[{name}]({name})"),
        gap=lambda what: _Markdown(f"**[{GAP}: {what}]**"),
        gap_mark=GAP,
    )
