"""Who labels what: start a campaign, grow it, and move work between people."""

import hashlib
import json
import random
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from qam.annotation.campaign import ADJUDICATOR, ANNOTATOR, MAIN, PILOT, Campaign, open_campaign
from qam.annotation.corpora import stored_corpus
from qam.annotation.items import EVIDENCE_TYPE, Item, items_of
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace, create_workspace, writing_lock
from qam.corpus.build import with_types
from qam.corpus.schemes import read_scheme, scheme_for, scheme_to_json
from qam.corpus.splits import SPLITS, Corpus, read_corpus, window_to_json
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import fold

# A name becomes a file name, on any system.
_NAME = re.compile(r"\w[\w .@+'-]{0,99}")


def _checked_names(names: Sequence[str]) -> list[str]:
    names = [name.strip() for name in names]
    for name in names:
        if not _NAME.fullmatch(name):
            raise QamError(f"{name!r} cannot name a person. Use letters, digits and . _ - + @, or an e-mail address.")
        if list(map(fold, names)).count(fold(name)) > 1:
            raise QamError(f"{name!r} is named twice. Annotators and the adjudicator must all be different people.")
    return names


def rotating_pairs(annotators: Sequence[str], generator: random.Random) -> Iterator[tuple[str, str]]:
    """Without end, the least loaded two; among those, the two who have worked together least."""
    pairs = list(combinations(annotators, 2))
    generator.shuffle(pairs)
    loads: Counter[str] = Counter()
    met: Counter[tuple[str, str]] = Counter()
    while True:
        pair = min(pairs, key=lambda p: (loads[p[0]] + loads[p[1]], met[p]))
        loads.update(pair)
        met[pair] += 1
        yield pair


def _read_untyped(corpus: PathLike) -> Corpus:
    """A lone file with a name of its own becomes the train split."""
    splits = read_corpus(corpus)
    if not any(window.labels for windows in splits.values() for window in windows):
        raise QamError(f"{corpus} has no evidence sentences, so there is nothing to annotate. Check the corpus.")
    return {
        name if name in SPLITS else "train": [with_types(w, {}) for w in windows] for name, windows in splits.items()
    }


def _corpus_json(corpus: Corpus) -> str:
    return json.dumps({split: [window_to_json(window) for window in windows] for split, windows in corpus.items()})


def _sample(items: list[Item], count: int | None, generator: random.Random) -> list[Item]:
    """A random `count` of the items, still in reading order."""
    if count is None or count >= len(items):
        return items
    return [items[n] for n in sorted(generator.sample(range(len(items)), count))]


def _add_items(
    workspace: Workspace, items: list[Item], annotators: Sequence[str], round_name: str, generator: random.Random
) -> None:
    pairs = rotating_pairs(annotators, generator)
    shared = {"kind": EVIDENCE_TYPE, "round": round_name, "format_version": FORMAT_VERSION}
    workspace.append(
        "items",
        ({"id": item.id, "content": json.dumps(vars(item)), **shared} for item in items),
    )
    workspace.append(
        "assignments",
        (
            {"item": item.id, "person": person, "active": True}
            for item in items
            for person in (annotators if round_name == PILOT else next(pairs))
        ),
    )


def init_campaign(
    corpus: PathLike,
    workspace: PathLike,
    *,
    annotators: Sequence[str],
    adjudicator: str,
    scheme: PathLike | None = None,
    seed: int = 0,
    pilot: int | None = None,
) -> dict[str, Any]:
    """Give each evidence sentence to two annotators. Repeated with the same arguments, it changes nothing.

    With `pilot`, start with only that many sentences, each labelled by everyone; `grow_campaign` adds the rest.
    """
    *annotators, adjudicator = _checked_names([*annotators, adjudicator])
    if len(annotators) < 2:
        raise QamError("Each sentence needs two annotators. Name at least two, as in --annotators ana,ben.")
    folder, splits, label_scheme = Path(workspace), _read_untyped(corpus), scheme_for(corpus, scheme)
    items = items_of(chain(*splits.values()), {})
    if pilot is not None and not 1 <= pilot <= len(items):
        raise QamError(f"The corpus has {len(items)} evidence sentences, so the pilot must have 1 to {len(items)}.")
    content = _corpus_json(splits)
    settings = {
        "corpus": hashlib.sha256(content.encode()).hexdigest(),
        "annotators": sorted(annotators),
        "adjudicator": adjudicator,
        "scheme": list(label_scheme.names),
        "seed": seed,
        "pilot": pilot,
    }
    with writing_lock(folder):
        created = not (folder / DATABASE_FILE).exists()
        if created:
            with create_workspace(folder) as new:
                new.append("campaign", [{"id": secrets.token_hex(8), "settings": json.dumps(settings)}])
                new.append("schemes", [{"content": json.dumps(scheme_to_json(label_scheme))}])
                new.append("corpora", [{"content": content, "format_version": FORMAT_VERSION}])
                roles = {**dict.fromkeys(annotators, ANNOTATOR), adjudicator: ADJUDICATOR}
                new.append("people", ({"name": name, "role": role, "active": True} for name, role in roles.items()))
                generator = random.Random(seed)
                _add_items(
                    new, _sample(items, pilot, generator), sorted(annotators), PILOT if pilot else MAIN, generator
                )
        with open_campaign(folder) as campaign:
            if differing := [key for key in settings if settings[key] != campaign.settings[key]]:
                raise QamError(
                    f"{folder} already holds a campaign with another {' and '.join(differing)} setting. Add sentences "
                    "with `qam annotate grow`, change people with `qam annotate reassign`, or choose another -w."
                )
            return {"created": created, "items": len(campaign.items)}


def grow_campaign(
    workspace: PathLike, corpus: PathLike | None = None, *, up_to: int | None = None, scheme: PathLike | None = None
) -> dict[str, Any]:
    """Assign the sentences that are not yet in the campaign, those of a further `corpus` included.

    `up_to` caps the campaign's total size. `scheme` brings revised guidelines or added labels.
    """
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        store = campaign.workspace
        revised = read_scheme(scheme) if scheme else campaign.scheme
        if lost := [name for name in campaign.scheme.names if name not in revised.names]:
            raise QamError(
                f"{scheme} lacks {', '.join(lost)}, which answers may use. Keep it, or start a new workspace."
            )
        if revised != campaign.scheme:
            store.append("schemes", [{"content": json.dumps(scheme_to_json(revised))}])
        if corpus is not None:
            content = _corpus_json(_read_untyped(corpus))
            if content != store.rows("corpora", "content")[-1][0]:
                store.append("corpora", [{"content": content, "format_version": FORMAT_VERSION}])
        splits, item_ids = stored_corpus(campaign)
        unassigned = items_of(chain(*splits.values()), item_ids)
        generator = random.Random(f"{campaign.settings['seed']} {len(campaign.items)}")
        added = _sample(unassigned, None if up_to is None else max(0, up_to - len(campaign.items)), generator)
        if added and len(campaign.annotators) < 2:
            raise QamError("Fewer than two annotators are left. Bring one in with `qam annotate reassign`.")
        _add_items(store, added, sorted(campaign.annotators), MAIN, generator)
        return {
            "added": len(added),
            "items": len(campaign.items) + len(added),
            "unassigned": len(unassigned) - len(added),
        }


def _successor(campaign: Campaign, item: str, leaver: str, target: str, loads: Counter[str]) -> str | None:
    """Who takes over an item. Never someone who has it already: their two labels would not be independent."""
    raters = campaign.raters[item]
    if target not in raters:
        return target
    if len(raters) > 2:  # A pilot item keeps enough labels without the leaver's.
        return None
    others = [name for name in campaign.annotators if name not in raters]
    if not others:
        raise QamError(
            f"{target} already has {leaver}'s open items, and nobody else is free. Name a new person with --to."
        )
    return min(others, key=loads.__getitem__)


def reassign(workspace: PathLike, source: str, target: str, *, limit: int | None = None) -> dict[str, int]:
    """Move `source`'s open work to `target`, who may be new. Returns how many items each person gained.

    Without `limit`, `source` leaves the campaign and their answers stay. With it, `source` stays, and hands over
    only so much that `target` has at most that many open items.
    """
    (target,) = _checked_names([target])
    with open_campaign(workspace, writing=True) as campaign:
        source = campaign.person(source)
        target = next((name for name in campaign.roles if fold(name) == fold(target)), target)
        role = campaign.roles[source]
        if source == target or campaign.roles.get(target, role) != role:
            raise QamError(f"{target} cannot take over from {source}. Name another {role}, or a new person.")
        if role == ADJUDICATOR and (limit is not None or campaign.adjudicator not in (source, target)):
            raise QamError(f"There is one adjudicator at a time, now {campaign.adjudicator}. Move all of their work.")
        open_items = campaign.open_items(source)
        loads = Counter({name: len(campaign.open_items(name)) for name in campaign.annotators})
        if limit is not None:
            # From the end, since the source is likely at work on the first ones.
            movable = [item for item in reversed(open_items) if target not in campaign.raters[item]]
            open_items = movable[: max(0, limit - loads[target])]
        gained: Counter[str] = Counter({target: len(open_items) if role == ADJUDICATOR else 0})
        changes = []
        for item in open_items if role == ANNOTATOR else ():
            changes.append({"item": item, "person": source, "active": False})
            if successor := _successor(campaign, item, source, target, loads):
                changes.append({"item": item, "person": successor, "active": True})
                gained[successor] += 1
                loads[successor] += 1
        stays = {target: True} if limit is not None else {source: False, target: True}
        with campaign.workspace.transaction():
            campaign.workspace.append("assignments", changes)
            campaign.workspace.append(
                "people",
                ({"name": n, "role": role, "active": on} for n, on in stays.items() if (n in campaign.active) != on),
            )
        return dict(gained)
