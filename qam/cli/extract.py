"""The command that reads raw text."""

import sys
from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.common import PATH, json_option, model_options, show
from qam.errors import QamError
from qam.reports.terminal import extraction_text


def _texts(files: tuple[Path, ...]) -> dict[str, str]:
    from qam.corpus.source_tables import TABLE_SUFFIXES
    from qam.files.text import decode, read_stream, read_verbatim

    if not files and sys.stdin.isatty():
        raise QamError("Name a file to read, or pipe a text in.")
    texts = {}
    for path in files or (Path("-"),):
        if str(path) == "-":
            texts["Standard input"] = decode(read_stream(sys.stdin.buffer, "Standard input"), "Standard input")
        elif path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES:
            raise QamError(f"{path} is a folder or a table of documents. Add -o DIR, for the tables of results.")
        else:
            texts[str(path)] = read_verbatim(path)
    return texts


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--topic", help="The question under debate.")
@click.option("--html", type=PATH, help="Also write a page with the claims and evidence marked.")
@click.option("-o", "--output", type=PATH, help="For a folder or table of documents: where to write the tables.")
@click.option("--topic-column", metavar="C", help="The table's column of topics, instead of --topic.")
@click.option("--id-column", metavar="C", help="Default: id, or else the row's number.")
@click.option("--text-column", metavar="C", help="Default: text.")
@model_options
@json_option
def extract(files: tuple[Path, ...], html: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Find claims and their evidence in text or Markdown, from files or stdin.

    With -o, it reads a folder or a table of documents, and writes documents.csv, claims.csv and quadruplets.csv.
    Run again, it resumes.

    Example: qam extract essay.txt --topic "Should we ban cars in city centres?" --html essay.html
    """
    if output:
        if html or not files:
            raise QamError("With -o, name a folder, a table or files. For a page (--html), leave out -o.")
        counts = qam.extract_documents(files, output, **options)
        summary = "{documents} documents: {ok} ok, {none_found} none found, {error} with an error. ".format(**counts)
        show(counts, as_json, f"{summary}Wrote {counts['claims']} claims and their evidence to {output}.")
        return
    if any(options[f"{name}_column"] for name in ("topic", "id", "text")):
        raise QamError("Columns belong to a table of documents. Add -o DIR, for the tables of results.")
    if not (options["topic"] or "").strip():
        raise QamError('Give the question under debate, such as: --topic "Should we ban cars in city centres?"')
    if html and html.resolve() in {path.resolve() for path in files}:
        raise QamError(f"{html} is the input, and the page would replace it. Choose another name.")
    texts = _texts(files)
    extractor = qam.Extractor.load(options["model"], backbone=options["backbone"], device=options["device"])
    found = extractor.extract_many(texts.values(), topic=options["topic"], threshold=options["threshold"])
    extractions = dict(zip(texts, found, strict=True))
    if html:
        qam.write_extraction_page(html, extractions)
    if len(files) > 1:
        results = [{"file": name, **extraction.to_json()} for name, extraction in extractions.items()]
        show(results, as_json, "\n\n".join(f"{name}\n{extraction_text(e)}" for name, e in extractions.items()))
    else:
        (extraction,) = extractions.values()
        show(extraction.to_json(), as_json, extraction_text(extraction))


COMMANDS = (extract,)
