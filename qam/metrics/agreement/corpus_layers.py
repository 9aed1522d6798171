"""The layers of documents that several people annotated, each in a corpus of their own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from qam.labels import MARKED, UNMARKED, Scheme
from qam.metrics.agreement.layers import CLAIM, LINK, STANCE, TYPE, Context, Place, Rated, empty_layers
from qam.metrics.agreement.ratings import Rating, Ratings, collect
from qam.schema import Argument, Document, Stance


class Shared(NamedTuple):
    """A document, with the reading of each annotator who has it."""

    document: Document
    readings: Mapping[str, Argument]


class _Answers(NamedTuple):
    place: Place
    labels: dict[str, str]


def _marks(layer: str, has_marked: Mapping[str, bool]) -> dict[str, str]:
    return {name: MARKED[layer] if marked else UNMARKED for name, marked in has_marked.items()}


def _on_claims(shared: Shared) -> Iterator[_Answers]:
    for sentence in range(len(shared.document.sentences)):
        marked = {name: sentence in reading.claims for name, reading in shared.readings.items()}
        yield _Answers(Place(shared.document, sentence), _marks(CLAIM, marked))


def _on_candidates(shared: Shared, reach: int) -> Iterator[_Answers]:
    """Only those who marked a claim have looked for its evidence."""
    document, readings = shared
    for claim in sorted({claim for reading in readings.values() for claim in reading.claims}):
        for sentence in range(max(0, claim - reach), min(len(document.sentences), claim + reach + 1)):
            marked = {name: (claim, sentence) in its.links for name, its in readings.items() if claim in its.claims}
            yield _Answers(Place(document, sentence, claim), _marks(LINK, marked))


def _on_links(shared: Shared) -> Iterator[_Answers]:
    """Each link that anyone made, at any distance, with an answer from everyone who read the document."""
    for claim, sentence in sorted({link for reading in shared.readings.values() for link in reading.links}):
        marked = {name: (claim, sentence) in reading.links for name, reading in shared.readings.items()}
        yield _Answers(Place(shared.document, sentence, claim), _marks(LINK, marked))


def corpus_layers(documents: Sequence[Shared], reach: int, scheme: Scheme | None) -> tuple[Rated, Context]:
    """Without a scheme, the types are whichever the corpora hold."""
    layers = empty_layers([stance.value for stance in Stance], [])
    all_links = Ratings(layers[LINK].labels)
    topics = Counter(shared.document.id for shared in documents)
    places: dict[str, Place] = {}
    types: list[Rating] = []

    def add(ratings: Ratings, place: Place, labels: dict[str, str]) -> str:
        document = place.document
        name = document.id if topics[document.id] == 1 else f"{document.id} ({document.topic})"
        item = f"{name}, sentence {place.sentence}" + ("" if place.claim is None else f" for claim {place.claim}")
        ratings.items[item], ratings.articles[item] = labels, document.id
        return item

    for shared in documents:
        readings = shared.readings.items()
        for place, labels in _on_claims(shared):
            item = add(layers[CLAIM], place, labels)
            if MARKED[CLAIM] in labels.values():
                places[item] = place
            if stances := {name: stance.value for name, its in readings if (stance := its.claims.get(place.sentence))}:
                add(layers[STANCE], place, stances)
        for answers in _on_candidates(shared, reach):
            add(layers[LINK], *answers)
        for place, labels in _on_links(shared):
            item = add(all_links, place, labels)
            places[item] = place
            for name, reading in readings:
                if kind := reading.links.get((place.claim or 0, place.sentence)):
                    types.append(Rating(item, name, kind, f"{name}, {item}", place.document.id))
    layers[TYPE] = replace(collect(types, scheme), anonymous=True)
    conditional_on = f"the claims that both marked, within {reach} sentence{'' if reach == 1 else 's'} of each"
    return Rated.in_layers(layers, conditional_on, all_links), Context(places)
