"""Documents as a collection for brat, which `qam import` reads back."""

import csv
import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from qam.corpus.schemes import SCHEME_FILE, scheme_to_json
from qam.display.frames import metadata_columns
from qam.exchange.brat.companion import SUFFIX, companion_bytes, portable
from qam.exchange.brat.labels import TYPE_ATTRIBUTE
from qam.exchange.brat.reading import LINE
from qam.exchange.file_names import distinct, file_stems
from qam.exchange.flat import as_cell
from qam.files.atomic import json_bytes
from qam.files.csv_output import protect
from qam.labels import Scheme
from qam.schema import Argument, Document

log = logging.getLogger(__name__)

_CONFIGURATION = """\
[entities]
Claim
Premise

[relations]
Support\tArg1:Claim|Premise, Arg2:Claim

[events]

[attributes]
Stance\tArg:Claim, Value:Support|Against
{attribute}\tArg:Claim|Premise|Support, Value:{types}
"""


def brat_files(splits: Mapping[str, Sequence[Document]], scheme: Scheme) -> dict[str, bytes]:
    """The folder's files, by name."""
    documents = [document for part in splits.values() for document in part]
    stems = file_stems(document.id for document in documents)
    types = _spellings(documents, scheme)
    files = {
        "annotation.conf": _CONFIGURATION.format(attribute=TYPE_ATTRIBUTE, types="|".join(types.values())).encode(),
        "metadata.csv": _metadata(splits, stems),
        SCHEME_FILE: json_bytes(scheme_to_json(scheme)),
    }
    seen: Counter[tuple[str, str]] = Counter()
    for stem, document in zip(stems, documents, strict=True):
        seen[document.key] += 1
        if seen[document.key] > 1:  # It is in two splits, and one corpus cannot take both back under one id.
            document = replace(document, id=f"{stem}.txt")
        text = portable(document.text)
        files[f"{stem}.txt"] = text.encode()
        files[f"{stem}.ann"] = "".join(f"{line}\n" for line in _annotations(document, text, types)).encode()
        files[f"{stem}{SUFFIX}"] = companion_bytes(document, f"{stem}.txt", types)
    return files


def _spellings(documents: Sequence[Document], scheme: Scheme) -> dict[str, str]:
    """Each type as a value of an attribute, which is one word."""
    used = {kind for document in documents if document.argument for kind in document.argument.links.values() if kind}
    names = [*scheme.names, *sorted(used - set(scheme.names))]
    return dict(zip(names, distinct(re.sub(r"[^\w+-]+", "_", name) for name in names), strict=True))


def _metadata(splits: Mapping[str, Sequence[Document]], stems: Sequence[str]) -> bytes:
    """The table for `qam import --metadata`, whose ids are the names of the files."""
    ours = ["id", "topic", "split"] if len(splits) > 1 else ["id", "topic"]
    placed = [(split, document) for split, part in splits.items() for document in part]
    extra = metadata_columns((document.metadata for _, document in placed), ours)
    rows = [[*ours, *extra.values()]]
    for stem, (split, document) in zip(stems, placed, strict=True):
        cells = {"id": f"{stem}.txt", "topic": document.topic, "split": split}
        rows.append([*(cells[column] for column in ours), *(as_cell(document.metadata.get(key)) for key in extra)])
    table = io.StringIO()
    csv.writer(table).writerows(map(protect, row) for row in rows)
    return table.getvalue().encode()


def _annotations(document: Document, text: str, types: Mapping[str, str]) -> Iterator[str]:
    """A span for each sentence that is a claim or evidence, a relation for each link, and their attributes."""
    argument = document.argument or Argument()
    types_of: dict[int, set[str | None]] = defaultdict(set)
    for (_, evidence), kind in argument.links.items():
        types_of[evidence].add(kind)
    spans: dict[int, str] = {}
    attributes = []
    for index in sorted(argument.claims.keys() | types_of.keys()):
        sentence = document.sentences[index]
        # A span may not hold a line break, so it has a fragment for each line.
        fragments = list(LINE.finditer(text, sentence.start, sentence.end))
        if not fragments:
            log.warning(
                "%s: sentence %d is blank, so brat cannot mark it. Its labels are left out.", document.id, index
            )
            continue
        span = spans[index] = f"T{len(spans) + 1}"
        label = "Claim" if index in argument.claims else "Premise"
        offsets = ";".join(f"{fragment.start()} {fragment.end()}" for fragment in fragments)
        yield f"{span}\t{label} {offsets}\t{' '.join(fragment[0] for fragment in fragments)}"
        if stance := argument.claims.get(index):
            attributes.append(f"Stance {span} {stance}")
    links = sorted(link for link in argument.links if spans.keys() >= set(link))
    for number, (claim, evidence) in enumerate(links, 1):
        yield f"R{number}\tSupport Arg1:{spans[evidence]} Arg2:{spans[claim]}\t"
        if kind := argument.links[claim, evidence]:
            # brat's editor shows the attributes of spans, so the type stands there unless it depends on the claim.
            described = spans[evidence] if len(types_of[evidence]) == 1 else f"R{number}"
            attributes.append(f"{TYPE_ATTRIBUTE} {described} {types[kind]}")
    yield from (f"A{number}\t{attribute}" for number, attribute in enumerate(dict.fromkeys(attributes), 1))
