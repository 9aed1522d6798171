"""Documents as graphs in xAIF, the JSON form of the Argument Interchange Format."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from qam.exchange.file_names import file_stems
from qam.files.atomic import json_bytes
from qam.schema import Argument, Document, Stance

FORMAT_VERSION = 1
_NAMES = {"YA": "Asserting", "RA": "Default Inference", "CA": "Default Conflict"}
_AUTHOR = {"participantID": 0, "firstname": "Unknown", "surname": "Author"}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.edges: list[dict[str, int]] = []

    def add(self, kind: str, text: str, **details: object) -> int:
        """`details` are keys of ours, which other programs pass over."""
        given = {key: value for key, value in details.items() if value is not None}
        self.nodes.append({"nodeID": len(self.nodes) + 1, "text": text, "type": kind, **given})
        return len(self.nodes)

    def relate(self, source: int, kind: str, target: int, **details: object) -> None:
        """A relation is a node too."""
        relation = self.add(kind, _NAMES[kind], **details)
        for start, end in ((source, relation), (relation, target)):
            self.edges.append({"edgeID": len(self.edges) + 1, "fromID": start, "toID": end})


def _highlighted(document: Document, locutions: Mapping[int, int]) -> str:
    """xAIF's text is HTML, in which each locution is marked with its node's id."""
    pieces, position = [], 0
    for index, node in locutions.items():
        sentence = document.sentences[index]
        pieces.append(escape(document.text[position : sentence.start], quote=False))
        pieces.append(f'<span class="highlighted" id="{node}">{escape(sentence.text, quote=False)}</span>')
        position = sentence.end
    return "".join([*pieces, escape(document.text[position:], quote=False)]).replace("\n", "<br>")


def _xaif(document: Document, split: str) -> dict[str, Any]:
    argument, graph = document.argument or Argument(), _Graph()
    locutions, propositions = {}, {}
    for index in sorted({*argument.claims, *(evidence for _, evidence in argument.links)}):
        text, start, end, plain = document.sentences[index]
        locutions[index] = graph.add("L", text, start=start, end=end)
        role = "claim" if index in argument.claims else "evidence"
        stance, score = argument.claims.get(index), argument.claim_scores.get(index)
        propositions[index] = graph.add("I", plain, sentence=index, role=role, stance=stance, score=score)
        graph.relate(locutions[index], "YA", propositions[index])
    for (claim, evidence), kind in sorted(argument.links.items()):
        score = argument.link_scores.get((claim, evidence))
        graph.relate(propositions[evidence], "RA", propositions[claim], evidenceType=kind, score=score)
    if sided := sorted(claim for claim, stance in argument.claims.items() if stance):
        topic = graph.add("I", document.topic, role="topic")
        for claim in sided:
            graph.relate(propositions[claim], "RA" if argument.claims[claim] == Stance.SUPPORT else "CA", topic)
    return {
        "AIF": {
            "nodes": graph.nodes,
            "edges": graph.edges,
            "locutions": [{"nodeID": node, "personID": _AUTHOR["participantID"]} for node in locutions.values()],
            "participants": [_AUTHOR],
            "schemefulfillments": [],
            "descriptorfulfillments": [],
        },
        "text": {"txt": _highlighted(document, locutions)},
        "dialog": False,
        "qam": {
            "format_version": FORMAT_VERSION,
            "id": document.id,
            "topic": document.topic,
            "split": split,
            "annotated": document.argument is not None,
            "metadata": dict(document.metadata),
        },
    }


def xaif_files(splits: Mapping[str, Sequence[Document]]) -> dict[str, bytes]:
    """The folder's files, by name."""
    placed = [(document, split) for split, part in splits.items() for document in part]
    stems = file_stems(document.id for document, _ in placed)
    return {f"{stem}.json": json_bytes(_xaif(*entry)) for stem, entry in zip(stems, placed, strict=True)}
