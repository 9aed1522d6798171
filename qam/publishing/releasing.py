"""Write a corpus as a folder that stands alone."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from qam.annotation.workspace import DATABASE_FILE
from qam.corpus.document_files import metadata_columns
from qam.corpus.folders import RATINGS_FILE, RELEASE_FILE
from qam.corpus.origins import CHOSEN_COLUMN, credit_of, is_chosen, manifest_of
from qam.corpus.schemes import SCHEME_FILE, scheme_for, scheme_to_json
from qam.corpus.splits import Corpus, Split, pooled, read_corpus
from qam.corpus.stats import split_stats
from qam.corpus.validate import leaks, validate_corpus
from qam.errors import QamError
from qam.files.atomic import json_bytes
from qam.files.text import PathLike, read_bytes
from qam.labels import Scheme, names_in
from qam.publishing import folder, offsets
from qam.publishing.campaigns import TYPES, CampaignRecord, read_campaign, team_of
from qam.publishing.card import GAP, Facts, data_card
from qam.publishing.card_edits import fingerprints
from qam.publishing.ids import PublicIds, public_ids
from qam.publishing.names import Team
from qam.publishing.privacy import ADDRESS, Redactor
from qam.publishing.ratings import ratings_bytes
from qam.publishing.tables import tables
from qam.schema import Document, Stance
from qam.version import __version__

log = logging.getLogger(__name__)

_MOST_LISTED = 5
_USUAL_WORKSPACE = Path("qam-workspace")


class ReleaseSummary(TypedDict):
    """`splits` counts in `unit`: documents, or windows. `gaps` counts what is yet to be filled in on the card.

    `ids` has the public id of each document whose own is not published. It is in no file of the release.
    """

    unit: str
    splits: dict[str, int]
    files: list[str]
    metadata: list[str]
    metadata_left_out: list[str]
    gaps: int
    ids: dict[str, str]


def _some(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - _MOST_LISTED
    return separator.join([*names[:_MOST_LISTED], *[f"and {more:,} more"] * (more > 0)])


def _read_valid(corpus: PathLike) -> Corpus:
    """A lone file of any other name than a split's is the whole corpus."""
    validation = validate_corpus(corpus)
    if errors := validation["errors"]:
        raise QamError(
            f"{corpus} fails `qam validate`, so it was not released. Mend this first:\n" + _some(errors, "\n")
        )
    contents = read_corpus(corpus)
    shared = list(leaks(contents))
    for warning in shared:
        log.warning("%s", warning)
    if others := [warning for warning in validation["warnings"] if warning not in shared]:
        log.warning("%s%s", others[0], (f" `qam validate` lists {len(others) - 1:,} more." if len(others) > 1 else ""))
    return {split.usual_name(name): split for name, split in contents.items()}


def _public(split: Split, ids: PublicIds, columns: Sequence[str], redactor: Redactor) -> Split:
    """What has a number stands in the order of the numbers, since the corpus has that of the files' names."""

    def public(text: Document) -> Document:
        chosen = (name for name in columns if name in text.metadata)
        metadata = {name: redactor.value(text.metadata[name], f"the column {name!r}") for name in chosen}
        return replace(text, id=ids.of[text.id], metadata=metadata)

    return split.in_order(lambda text: ids.numbers.get(text.id, 0)).rewritten(public)


def _public_scheme(scheme: Scheme, redactor: Redactor) -> Scheme:
    labels = (replace(label, description=redactor.prose(label.description, "the scheme")) for label in scheme.labels)
    name, guidelines = redactor.prose(scheme.name, "the scheme"), redactor.prose(scheme.guidelines, "the guidelines")
    return Scheme(name, tuple(labels), guidelines)


def _guideline_files(versions: Mapping[str, Sequence[str]], redactor: Redactor) -> Iterator[tuple[str, bytes]]:
    for subject, texts in versions.items():
        for number, text in enumerate(texts, 1):
            version = "" if number == len(texts) else f".v{number}"
            yield f"guidelines/{subject}{version}.md", f"{redactor.prose(text, 'the guidelines')}\n".encode()


def _split_file(name: str, split: Split, with_text: bool) -> tuple[str, bytes]:
    if with_text:
        return split.file_name(name), split.to_bytes()
    return folder.offsets_file(name), b"".join(json_bytes(entry, indent=None) for entry in offsets.without_text(split))


def _report_private(redactor: Redactor, splits: Corpus, with_text: bool) -> None:
    for where, found in redactor.replaced.items():
        log.warning("Replaced in %s: %s. To publish one as it is, name it with --keep.", where, _some(list(found)))
    texts = pooled(splits.values()).texts if with_text else ()
    if holders := {its.id: None for its in texts if "@" in its.text and re.search(ADDRESS, its.text)}:
        log.warning(
            "The text of %s has an e-mail address, and text is never changed. Check it, or use --without-text.",
            _some(list(holders)),
        )


def _team(workspace: PathLike | None, scheme: Scheme) -> Team:
    """The scheme may name someone also where the campaign is not to be published."""
    folder = _USUAL_WORKSPACE if workspace is None else Path(workspace)
    return Team(team_of(folder) if (folder / DATABASE_FILE).is_file() else (), (*scheme.names, *Stance))


def _withheld(
    splits: Corpus, ids: PublicIds, campaign: CampaignRecord | None, with_text: bool
) -> tuple[set[str], set[str]]:
    """The ids and the sentences that the release does not publish, and its guidelines must not either."""
    others = campaign.withheld if campaign else {}
    own = {sentence for text in pooled(splits.values()).texts for sentence in text.plain}
    foreign = {sentence for its in others.values() for sentence in its}
    names = {*ids.numbers, *(name for name, _ in others if name not in ids.of)}
    return names, foreign - own if with_text else foreign | own


def _campaign(workspace: PathLike | None, corpus: PathLike, splits: Corpus) -> CampaignRecord | None:
    origin = manifest_of(corpus)
    if workspace is not None:
        return read_campaign(Path(workspace), pooled(splits.values()), origin)
    if origin.get("made_by") == "annotate finalize":
        log.warning("%s came from a campaign. For its ratings and agreement, name the workspace with -w.", corpus)
    return None


def release(
    corpus: PathLike,
    output: PathLike,
    *,
    workspace: PathLike | None = None,
    metadata: str | Sequence[str] | None = None,
    without_text: bool = False,
    keep_ids: bool = False,
    keep: str | Sequence[str] | None = None,
    force: bool = False,
) -> ReleaseSummary:
    """Write the corpus for publication, with a data card and checksums, and return a summary.

    `workspace` adds the procedure, the agreement and each annotator's labels, under pseudonyms. Of the `metadata`, only
    the named columns go in. `without_text` writes offsets and hashes, for `restore`. Ids with words in them become
    numbers, unless `keep_ids`. The team's names, e-mail addresses, tokens and paths are replaced in the metadata, the
    scheme and the guidelines, unless they start with one of `keep`. `force` replaces an earlier release, and keeps
    what was written into its card.

    >>> summary = qam.release("sample/qam", "for-publication")
    >>> summary["splits"]["test"], "README.md" in summary["files"]
    (8, True)
    >>> qam.corpus_stats("for-publication") == qam.corpus_stats("sample/qam")
    True
    """
    output, with_text = Path(output), not without_text
    folder.check_output(output, Path(corpus))
    private = _read_valid(corpus)
    documents = pooled(private.values()).texts
    present = dict.fromkeys(name for document in documents for name in document.metadata)
    columns = metadata_columns(documents, metadata, corpus)
    if any(map(is_chosen, documents)) and CHOSEN_COLUMN not in columns:  # Whoever splits it anew must know.
        columns.append(CHOSEN_COLUMN)
    campaign = _campaign(workspace, corpus, private)

    own_scheme, kept = scheme_for(corpus), names_in(keep)
    ids = public_ids(documents, keep_all=keep_ids, keep=kept)
    redactor = Redactor(_team(workspace, own_scheme), kept, *_withheld(private, ids, campaign, with_text))
    splits = {name: _public(split, ids, columns, redactor) for name, split in private.items()}
    sources = {(ids.of[name], topic): its for (name, topic), its in campaign.sources.items()} if campaign else {}
    scheme, for_datasets = _public_scheme(own_scheme, redactor), tables(splits, sources, with_text=with_text)
    guidelines = campaign.guidelines if campaign else {TYPES: [own_scheme.guidelines] * bool(scheme.guidelines)}
    files = dict(_split_file(name, split, with_text) for name, split in splits.items())
    files |= for_datasets.files | dict(_guideline_files(guidelines, redactor))
    files[SCHEME_FILE] = json_bytes(scheme_to_json(scheme))
    if campaign and campaign.ratings:
        files[RATINGS_FILE] = ratings_bytes(campaign.ratings, ids)

    credit = credit_of(corpus) or (campaign.credit if campaign else {})
    facts = Facts(
        splits=splits,
        stats={name: split_stats(split, own_scheme) for name, split in private.items()},
        scheme=scheme,
        files=list(files),
        with_text=with_text,
        metadata=columns,
        derived_from=credit.get("derived_from", []),
        origin=manifest_of(corpus),
        campaign=campaign,
        sources=sources,
        has_numbers=bool(ids.numbers),
        config=for_datasets.config,
    )
    card = data_card(facts)
    unit, sizes = pooled(splits.values()).unit, {name: len(split) for name, split in splits.items()}
    manifest = {"format_version": folder.FORMAT_VERSION, "qam_version": __version__, "made_by": "release"}
    contents = {"unit": unit, "text": with_text, "splits": sizes, **credit}
    numbered = {"numbered_up_to": max(ids.numbers.values())} if ids.numbers else {}
    of_card = {"card_sha256": folder.checksum(card.encode()), "card_paragraphs": " ".join(fingerprints(card))}
    files[RELEASE_FILE] = json_bytes(manifest | contents | numbered | of_card)
    files[folder.CHECKSUMS_FILE] = folder.checksums_bytes(files)
    folder.write_release(output, files, card.encode(), force=force)
    _report_private(redactor, private, with_text)
    return {
        "unit": unit,
        "splits": sizes,
        "files": sorted([*files, folder.CARD_FILE]),
        "metadata": columns,
        "metadata_left_out": [name for name in present if name not in columns],
        "gaps": read_bytes(output / folder.CARD_FILE).count(GAP.encode()),
        "ids": {name: public for name, public in ids.of.items() if public != name},
    }
