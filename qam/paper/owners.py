"""Whose figures a column or a figure shows: the paper's, qam's, or the user's."""

from collections.abc import Sequence

from qam.paper.layout import Protocol
from qam.paper.records import Profile
from qam.resources import resource

PUBLISHED = Protocol("published", "Guo et al. (published)")
_PAPERS_RUNS = "the figures that Guo et al. (2023) printed, from T5-base and RoBERTa-base trained on QAM train"


def is_shipped(profile: Profile) -> bool:
    """In a checkout, a user's own profiles lie beside it."""
    return profile.folder == resource("results", "reduced").resolve()


def protocol_of(profile: Profile) -> Protocol:
    name = f"your {profile.name}" if profile.name == PUBLISHED.name else profile.name
    return Protocol(name, f"{'qam' if is_shipped(profile) else 'yours'} ({profile.name})")


def explanations(profiles: Sequence[Profile]) -> dict[Protocol, str]:
    """A sentence on each, for under every table and figure that shows it."""
    meanings = {PUBLISHED: _PAPERS_RUNS}
    for profile in profiles:
        whose = "qam's own runs, which are not the paper's" if is_shipped(profile) else "your own records"
        meanings[protocol_of(profile)] = ": ".join(filter(None, [whose, profile.protocol]))
    return {protocol: f"Under {protocol.title} are {meaning}." for protocol, meaning in meanings.items()}
