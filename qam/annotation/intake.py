"""Take a user's corpus into a campaign."""

import logging
from dataclasses import replace

from qam.annotation.campaign import Campaign
from qam.corpus.splits import Corpus, pooled, read_corpus
from qam.errors import QamError
from qam.files.text import PathLike
from qam.labels import Layer
from qam.schema import Argument, Document

log = logging.getLogger(__name__)


def needs_arguments(corpus: Corpus) -> bool:
    """Whether it has documents that nobody has annotated. Otherwise only the evidence's types are asked."""
    return any(text.argument is None and text.sentences for text in pooled(corpus.values()).texts)


def _untyped(text: Document) -> Document:
    given = text.argument or Argument()
    return replace(text, argument=replace(given, links=dict.fromkeys(given.links)))


def read_intake(corpus: PathLike) -> Corpus:
    """The copy that a workspace keeps."""
    given = {split.usual_name(name): split for name, split in read_corpus(corpus).items()}
    if not needs_arguments(given) and not any(text.labels for text in pooled(given.values()).texts):
        raise QamError(f"{corpus} has no evidence sentences, so there is nothing to annotate. Check the corpus.")
    return {name: split if split.is_whole else split.rewritten(_untyped) for name, split in given.items()}


def addition(campaign: Campaign, corpus: PathLike) -> Corpus:
    """What a further corpus adds to a campaign. A document whose sentences people have been given never changes."""
    offered, stored = read_intake(corpus), pooled(campaign.corpus.splits.values())
    if (unit := stored.unit) != pooled(offered.values()).unit:
        raise QamError(f"The campaign is on {unit}, and {corpus} is not. Convert it with `qam export --format {unit}`.")
    if needs_arguments(offered) and Layer.CLAIM not in campaign.layers:
        raise QamError(
            f"{corpus} has documents that are not annotated, and this campaign only types given evidence. "
            "Start another campaign for them, with another -w."
        )
    given = {page.key for page in campaign.pages.values() if page.numbers}

    def is_new(text: Document) -> bool:
        known = campaign.documents.get(text.key)
        if known and text.key in given and (text.argument or text.plain != known.plain):
            log.warning("%s has changed since it was assigned, so the campaign keeps it as it was.", text.id)
            return False
        return text != known or not stored.is_whole

    return {name: split.where(is_new) for name, split in offered.items()}
