"""Commands for an annotation campaign."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.common import (
    PATH,
    dry_run_option,
    force_option,
    json_option,
    language_model_options,
    output_option,
    runs_a_model,
    scheme_option,
    seed_option,
    show,
    show_estimate,
)
from qam.reports.terminal.campaign import history_text, status_text
from qam.reports.terminal.tables import table

DEFAULT_WORKSPACE = "qam-workspace"
_THEN_PUSH = "\n\nNext, unless `serve` is running: qam annotate push"

workspace_option = click.option(
    "-w", "--workspace", type=PATH, default=DEFAULT_WORKSPACE, show_default=True, help="The campaign's folder."
)
url_option = click.option("--url", help="Label Studio's address (default: the one `serve` runs, or LABEL_STUDIO_URL).")
sheets_option = click.option("--sheets", type=PATH, help="Use a folder of sheets instead of Label Studio.")
claim_guidelines_option = click.option(
    "--claim-guidelines", type=PATH, help="Your own guidelines on claims, in Markdown."
)
evidence_guidelines_option = click.option("--evidence-guidelines", type=PATH, help="Your own on evidence.")


@click.group()
def annotate() -> None:
    """Have two people mark claims and their evidence, and a third settle disputes.

    Init, serve while people work, then finalize. With sheets, repeat push and pull in place of serve.

    Example: qam annotate init corpus --annotators ana,ben --adjudicator eva
    """


@annotate.command()
@click.argument("corpus", type=PATH)
@click.option("--annotators", required=True, help="Names or e-mail addresses, separated by commas.")
@click.option("--adjudicator", help="Who settles disagreements. One annotator alone needs none.")
@click.option(
    "--ask",
    type=click.Choice(["claims", "types"], case_sensitive=False),
    help="Only for claims, without evidence; or for every type anew.",
)
@click.option("--checks", type=PATH, metavar="GOLD", help="Annotated documents, to qualify people on and check them.")
@click.option("--pilot", type=int, metavar="N", help="Start with N sentences that everyone labels.")
@click.option("--second-reader", metavar="MODEL", help="A model that reads beside one person, in place of another.")
@click.option(
    "--overlap", type=float, metavar="SHARE", help="Of the documents, which still get two people (default 0.15)."
)
@language_model_options("second_reader")
@click.option("--reach", type=int, metavar="N", help="Seek evidence within N sentences of a claim (default 10).")
@claim_guidelines_option
@evidence_guidelines_option
@scheme_option
@seed_option
@workspace_option
@json_option
def init(annotators: str, as_json: bool, **options: Any) -> None:
    """Start a campaign.

    On imported documents it asks for their claims, and then for each claim's evidence. Where they have labels, it asks
    for what those lack.

    Example: qam annotate init corpus --annotators ana,ben,cho,dev --adjudicator eva --pilot 50
    """
    result = qam.init_campaign(annotators=[name for name in annotators.split(",") if name.strip()], **options)
    verb = "Started" if result["created"] else "Already started:"
    pages = table(("annotator", "pages"), result["pages"].items())
    later = ""
    if {"claims", "evidence"} <= {*result["questions"]}:
        later += "\n\nEach claim that is settled adds a page on its evidence."
    if result["checks"]:
        later += f"\n\nPeople first qualify on some of {result['checks']} pages whose answers are known."
    if "second_reader" in result:
        later += f"\n\nThe model {result['second_reader']} answers its pages at each push, and while `serve` runs."
    started = f"{verb} {options['workspace']} with {result['items']} sentences to label."
    show(result, as_json, f"{started}\n\n{pages}{later}\n\nNext: qam annotate serve, or push --sheets DIR")


def _new_names(pairs: tuple[str, ...]) -> dict[str, str]:
    names: dict[str, str] = {}
    for old, _, new in (pair.partition("=") for pair in pairs):
        if not new.strip() or names.setdefault(old.strip(), new.strip()) != new.strip():
            raise qam.QamError(f"--rename needs one new name for {old!r}, as in --rename Case=Example.")
    return names


@annotate.command()
@click.argument("corpus", type=PATH, required=False)
@click.option("--up-to", type=click.IntRange(0), metavar="N", help="Stop when the campaign has N sentences.")
@click.option("--scheme", type=PATH, help="The scheme again, with revised guidelines or added labels.")
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Rename a label, or merge it into another.")
@click.option("--pilot", type=int, metavar="N", help="Assign only N sentences, to everyone, as a further pilot.")
@click.option(
    "--by",
    type=click.Choice(["claims"], case_sensitive=False),
    help="First those in which a model expects most claims.",
)
@click.option("--model", help="That model: a run, fast, multilingual or llm:NAME. Default: qam's own extractor.")
@language_model_options("model")
@claim_guidelines_option
@evidence_guidelines_option
@workspace_option
@json_option
def grow(rename: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Assign the rest after a pilot, or add a further CORPUS.

    Example: qam annotate grow --up-to 1000
    """
    result = qam.grow_campaign(rename=_new_names(rename), **options)
    show(result, as_json, "Added {added} items; the campaign has {items}, and {unassigned} remain.".format(**result))


@annotate.command()
@click.argument("model")
@click.option("--name", help="What the reports call it (default: MODEL).")
@language_model_options("model")
@dry_run_option
@runs_a_model
@workspace_option
@json_option
def model(as_json: bool, **options: Any) -> None:
    """Have MODEL answer the pages too, to compare it with the people.

    MODEL is shipped, fast, multilingual, a run, or llm:NAME. Its answers are in no sheet, no dispute and no gold. Run
    again, it answers the pages that are new.

    Example: qam annotate model fast
    """
    result = qam.annotate_with_model(**options)
    if options["dry_run"]:
        show_estimate(result, as_json)
    else:
        show(
            result,
            as_json,
            "{name} answered {answered} page(s), and failed on {failed}. Next: qam iaa".format(**result),
        )


@annotate.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=8080, help="Default 8080; 0 picks a free one."
)
@click.option("--public-url", help="The address at which a proxy or tunnel shows this server.")
@click.option("--no-sync", is_flag=True, help="Leave push and pull to you.")
@workspace_option
def serve(no_sync: bool, **options: Any) -> None:
    """Run the campaign in a local Label Studio until Ctrl-C.

    People enter by their links, and see only their own work. Answers are pulled, and disputes and pages of evidence
    are pushed, with no command.

    Example: qam annotate serve --public-url https://label.example.org
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), qam.serve(sync=not no_sync, **options) as server:
        behind = f" (point your proxy at {server.access.url})" if options["public_url"] else ""
        people = "`qam annotate links` gives each person's link."
        # Anything but a terminal may be a log.
        if sys.stdout.isatty():
            with suppress(qam.QamError):
                people = f"\n{_links_text(qam.links(options['workspace']))}\n"
        rounds = "`qam annotate push` and `pull` find this server." if no_sync else "It pulls and pushes by itself."
        click.echo(
            f"Label Studio is running at {server.public_url}{behind}\n{people}\n"
            f"Your own page is {server.status_page}. From elsewhere, sign in at {server.public_url}/qam/ as "
            f"{server.access.email}; the password is in {server.access_file}\n{rounds} Ctrl-C stops it."
        )
        server.process.wait()
        raise qam.QamError(f"Label Studio has stopped. Its log says why: {server.log_file}")


def _links_text(links: dict[str, str]) -> str:
    return f"{table(('person', 'link'), links.items())}\n\nSend each person only their own: a link is their password."


@annotate.command()
@click.option("--renew", metavar="PERSON", help="End this person's link, and make a new one.")
@workspace_option
@json_option
def links(as_json: bool, **options: Any) -> None:
    """Show each person's link to the running server.

    Example: qam annotate links --renew ana
    """
    result = qam.links(**options)
    show(result, as_json, _links_text(result))


@annotate.command()
@url_option
@sheets_option
@click.option(
    "--format", type=click.Choice(["xlsx", "csv"], case_sensitive=False), help="Of new sheets (default xlsx)."
)
@workspace_option
@json_option
def push(as_json: bool, **options: Any) -> None:
    """Send open work to annotators, and disputes to the adjudicator.

    Example: qam annotate push --sheets sheets
    """
    sent = qam.push(**options)
    rows = ((name, r["added"], r["removed"], r["open"], r["where"] or "") for name, r in sent.items())
    show(sent, as_json, table(("person", "pages added", "removed", "open", "where"), rows))


@annotate.command()
@url_option
@sheets_option
@click.option("--export", type=PATH, help="Read a Label Studio JSON export instead.")
@click.option("--accept-older", is_flag=True, help="Take the changes in sheets that look like older copies.")
@workspace_option
@json_option
def pull(as_json: bool, **options: Any) -> None:
    """Bring answers back.

    Example: qam annotate pull --url https://label.example.org
    """
    received = qam.pull(**options)
    rows = ((name, r["new"], r["changed"], r["problems"]) for name, r in received.items())
    show(received, as_json, table(("person", "new answers", "changed", "problems"), rows))


@annotate.command()
@click.option("--html", type=PATH, help="Also write it as a page.")
@force_option
@workspace_option
@json_option
def status(workspace: Path, html: Path | None, force: bool, as_json: bool) -> None:
    """Show progress, the kappa so far, who is stuck, and what to do next.

    Example: qam annotate status
    """
    result = qam.campaign_status(workspace)
    if html:
        from qam.reports.base.pages import check_page_name
        from qam.reports.campaign.page import write_status_page

        check_page_name(html, force)
        write_status_page(html, result)
    show(result, as_json, status_text(result))


@annotate.command()
@click.argument("item")
@workspace_option
@json_option
def history(as_json: bool, **options: Any) -> None:
    """Show every answer and note that ITEM ever got.

    An item is one decision, such as whether a sentence is a claim. Its id is in the first column of a sheet.

    Example: qam annotate history cl-5d41402abc4b-7
    """
    result = qam.item_history(**options)
    show(result, as_json, history_text(result))


@annotate.command()
@click.option("--from", "source", required=True, help="Who leaves, or with --limit, who hands over some work.")
@click.option("--to", "target", required=True, help="Who takes over; may be new.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", help="Move whole pages, until the taker has up to N open items."
)
@workspace_option
@json_option
def reassign(as_json: bool, **options: Any) -> None:
    """Move open work to someone else. With sheets, pull first, so that finished work stays put.

    Example: qam annotate reassign --from ana --to fay
    """
    gained = qam.reassign(**options)
    show(gained, as_json, table(("person", "items gained"), gained.items()) + _THEN_PUSH)


@annotate.command()
@click.argument("person")
@click.option("--to", "target", help="Who takes over; may be new. Default: the least loaded others.")
@workspace_option
@json_option
def redo(as_json: bool, **options: Any) -> None:
    """Have others do all of PERSON's work again.

    PERSON leaves the campaign. Their answers stay in the history, and count no more.

    Example: qam annotate redo ben
    """
    gained = qam.redo(**options)
    show(gained, as_json, table(("person", "items gained"), gained.items()) + _THEN_PUSH)


@annotate.command()
@click.argument("items", nargs=-1)
@click.option("--noted", is_flag=True, help="Every item on which an annotator left a note.")
@workspace_option
@json_option
def refer(as_json: bool, **options: Any) -> None:
    """Send ITEMS to the adjudicator even if agreed.

    Example: qam annotate refer --noted
    """
    count = qam.refer(**options)
    show({"referred": count}, as_json, f"Referred {count} item(s).{_THEN_PUSH}")


@annotate.command()
@click.argument("item")
@click.argument("label")
@click.option("--note", default="", help="The reason.")
@workspace_option
def rule(**options: Any) -> None:
    """Record the adjudicator's ruling on any ITEM.

    Example: qam annotate rule cl-5d41402abc4b-7 No --note "only reports a fact"
    """
    qam.rule(**options)
    click.echo("Recorded.")


@annotate.command()
@output_option("The corpus folder to write.")
@click.option("--partial", is_flag=True, help="Allow open items: a type stays null, a document unannotated.")
@force_option
@workspace_option
@json_option
def finalize(as_json: bool, **options: Any) -> None:
    """Write the annotated corpus.

    Example: qam annotate finalize -o annotated
    """
    manifest = qam.finalize(**options)
    summary = "{agreed} agreed and {adjudicated} adjudicated, of {items} items".format(**manifest)
    left = manifest.get("open_documents")
    summary += f". {left} of {manifest['documents']} documents are still open, and stay unannotated" if left else ""
    show(manifest, as_json, f"Wrote {options['output']}: {summary}.")


COMMANDS = (annotate,)
