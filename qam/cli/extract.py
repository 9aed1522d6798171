"""The command that reads raw text."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, model_options, show, show_estimate
from qam.errors import QamError
from qam.reports.terminal.tables import extraction_text

if TYPE_CHECKING:
    from qam.text.blocks import Prose


def _read(files: tuple[Path, ...]) -> dict[str, "Prose"]:
    """All of them, so that a bad one is refused before the model loads."""
    from qam.files.text import read_stream
    from qam.text.blocks import report_left_out
    from qam.text.formats import prose_of, read_prose
    from qam.text.sentences import check_length

    if not files and sys.stdin.isatty():
        raise QamError("Name a file to read, or pipe a text in.")
    texts = {}
    for path in files or (Path("-"),):
        name = "Standard input" if str(path) == "-" else str(path)
        texts[name] = prose_of(read_stream(sys.stdin.buffer, name), name) if str(path) == "-" else read_prose(path)
        try:
            check_length(texts[name].text)
        except QamError as error:
            raise QamError(f"{name}: {error}") from None
    report_left_out(sum((prose.left_out for prose in texts.values()), Counter()))
    return texts


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--topic", help="The question under debate.")
@click.option("--html", type=PATH, help="Also write a page: the marked text, or with -o that of `qam study`.")
@force_option
@click.option("-o", "--output", type=PATH, help="For a folder or table of documents: where to write the tables.")
@click.option(
    "--format", type=click.Choice(["csv", "xlsx"], case_sensitive=False), help="Of the tables: csv, or xlsx for Excel."
)
@click.option("--topic-column", metavar="C", help="The table's column of topics, instead of --topic.")
@click.option("--id-column", metavar="C", help="Default: id, or else the row's number.")
@click.option("--text-column", metavar="C", help="Default: text.")
@model_options
@json_option
def extract(
    files: tuple[Path, ...], html: Path | None, output: Path | None, format: str | None, as_json: bool, **options: Any
) -> None:
    """Find claims and their evidence in text, Markdown, HTML, Word or PDF, from files or stdin.

    With -o, it reads a folder, a table or a corpus, and writes documents.csv, claims.csv and quadruplets.csv.
    Run again, it resumes. `qam study` reports on that folder.

    Example: qam extract essay.txt --topic "Should we ban cars in city centres?" --html essay.html
    """
    from qam.importing.sources import is_table
    from qam.models.predictors import report_account
    from qam.reports.base.pages import check_page_name
    from qam.text.splitting import prose_document

    many = next((path for path in files if path.is_dir() or is_table(path)), None)
    if output:
        counts = qam.extract_documents(files, output, html=html, format=format or "csv", **options)
        if options["dry_run"]:
            show_estimate(counts, as_json)
            return
        summary = "{documents} documents: {ok} ok, {none_found} none found, {error} with an error".format(**counts)
        if counts["not_read"]:
            summary += f", {counts['not_read']} that the model could not read"
        show(counts, as_json, f"{summary}. Wrote {counts['claims']} claims and their evidence to {output}.")
        return
    if many:
        raise QamError(f"{many} is a folder, a table or a corpus. Add -o DIR, for the tables of results.")
    if format or any(options[f"{name}_column"] for name in ("topic", "id", "text")):
        raise QamError("Columns and --format belong to tables. Add -o DIR, for the tables of results.")
    if not (options["topic"] or "").strip():
        raise QamError('Give the question under debate, such as: --topic "Should we ban cars in city centres?"')
    if html and html.resolve() in {path.resolve() for path in files}:
        raise QamError(f"{html} is the input, and the page would replace it. Choose another name.")
    check_page_name(html, options["force"])
    texts = _read(files)
    extractor = qam.Extractor.load(options["model"], backbone=options["backbone"], device=options["device"])
    documents = (prose_document(name, options["topic"], prose) for name, prose in texts.items())
    if options["dry_run"]:
        show_estimate(extractor.estimate(documents), as_json)
        return
    found = extractor.extract_many(
        documents, threshold=options["threshold"], claim_threshold=options["claim_threshold"]
    )
    extractions = dict(zip(texts, found, strict=True))
    report_account(account := extractor.account())
    if account and all(its.unread for its in extractions.values()):
        raise QamError(f"{next(iter(extractions.values())).unread} Nothing was read: try again, or try another model.")
    if html:
        qam.write_extraction_page(html, extractions, force=options["force"])
    # Offsets into a formatted file would mean nothing, so its prose comes with them.
    results = {name: e.to_json() | ({"text": e.text} if texts[name].blocks else {}) for name, e in extractions.items()}
    results = {name: its | ({"model": account} if account else {}) for name, its in results.items()}
    if len(files) > 1:
        shown = "\n\n".join(f"{name}\n{extraction_text(extraction)}" for name, extraction in extractions.items())
        show([{"file": name, **result} for name, result in results.items()], as_json, shown)
    else:
        (name,) = extractions
        show(results[name], as_json, extraction_text(extractions[name]))


COMMANDS = (extract,)
