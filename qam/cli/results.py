"""Commands for the paper's experiments, tables and figures."""

from typing import Any

import click

import qam
from qam.cli.common import (
    PATH,
    force_option,
    json_option,
    language_model_settings,
    output_option,
    runs_a_model,
    seed_option,
    show,
)
from qam.progress import duration
from qam.reports.terminal.tables import table


@click.command()
@click.option("--data", type=PATH, required=True, help="A folder that `qam data fetch` wrote.")
@click.option("--profile", default="reduced", help="reduced (default), paper, or a TOML file.")
@click.option("--results", type=PATH, default="results", help="Where the records go (default: ./results).")
@click.option("--work", type=PATH, help="Where models and checkpoints go (default: the user's cache).")
@click.option("--only", metavar="PATTERN", help="Only the runs whose name holds or matches this.")
@click.option("--dry-run", is_flag=True, help="List the runs, and train nothing.")
@runs_a_model
@json_option
def experiments(as_json: bool, **options: Any) -> None:
    """Run the experiments that have no record yet.

    Run again, it resumes. Several may run at once, a GPU each.

    Example: qam experiments --data data --only 'quadtag-*'
    """
    outcome = qam.run_experiments(**options)
    rows = [(name, state.replace("_", " ")) for state in ("done", "to_do", "lacking_data") for name in outcome[state]]
    left = f"About {duration(60 * outcome['minutes_left'])} left."
    if not outcome["to_do"]:
        left = f"Next: qam tables --results {options['results']} -o tables"
    show(outcome, as_json, f"{table(('run', 'state'), rows)}\n\n{left}")


@click.command()
@output_option("The folder to write.")
@click.option("--results", type=PATH, multiple=True, help="Your own records or runs, beside those that ship.")
@click.option("--data", type=PATH, help="Compute every score anew from its predictions, and fail on a mismatch.")
@force_option
@json_option
def tables(as_json: bool, **options: Any) -> None:
    """Write the paper's tables and figures, with ours beside them.

    Example: qam tables -o tables
    """
    outcome = qam.write_tables(**options)
    checked = f" {outcome['checked']} sets of predictions match their scores." if options["data"] else ""
    show(outcome, as_json, f"Records: {outcome['records']}.{checked} Open {options['output'] / 'index.html'}")


@click.command()
@click.argument("corpus", type=PATH)
@click.option("--systems", required=True, metavar="A,B", help="Systems to train, and models to score.")
@output_option("The folder for the tables, the runs and their predictions.")
@click.option("--seeds", type=click.IntRange(1), metavar="N", default=3, help="Of each system that trains (default 3).")
@click.option("--recipe", default="default", help="For those that are trained anew: a name, or a TOML file.")
@click.option("--backbone", help="Their pretrained model.")
@click.option("--epochs", type=click.IntRange(1), metavar="N")
@language_model_settings
@click.option("--dry-run", is_flag=True, help="Say what is left and how long it may take, and do nothing.")
@runs_a_model
@force_option
@json_option
def leaderboard(as_json: bool, **options: Any) -> None:
    """Make the table of baselines for your own corpus.

    A system is extractor, quadtag, generative, tagging or pipeline; extractor:fast is adapted from that model. A model
    is shipped, fast, multilingual, a run or llm:NAME, and is only scored. Run again, it resumes.

    Example: qam leaderboard corpus --systems shipped,extractor:shipped,quadtag -o board
    """
    from qam.paper.standings import standings_table

    report = qam.leaderboard(**options)
    if options["dry_run"]:
        left = f"{len(report['to_do'])} run(s) to go: about {duration(60 * report['minutes_left'])} on two cores."
        show(report, as_json, "\n".join([*report["to_do"], left]))
        return
    made = standings_table(report)
    shown = [n for n, column in enumerate(made.columns) if column.name != "95% CI" or n == len(made.columns) - 1]
    header = [its.protocol.title if its.protocol and its.name == "F1" else its.name for its in made.columns]
    figures = table([header[n] for n in shown], ([row[n] for n in shown] for row in made.rows))
    show(
        report,
        as_json,
        f"{figures}\n\n{' '.join(made.notes)}\n\nWrote results.md, .tex and .csv to {options['output']}.",
    )


@click.group()
def analyze() -> None:
    """Look into a corpus.

    Example: qam analyze tsne data/qam -o types.png
    """


@analyze.command()
@click.argument("corpus_or_file", type=PATH)
@output_option("The image to write: .png, .pdf or .svg.")
@click.option("--model", type=PATH, help="The run whose encoder to use. Default: the extractor that ships with qam.")
@click.option("--topic", "topics", multiple=True, help="A topic to draw. Default: the paper's four, or the largest.")
@runs_a_model
@seed_option
@force_option
@json_option
def tsne(as_json: bool, **options: Any) -> None:
    """Draw evidence sentences by type, a panel per topic.

    Example: qam analyze tsne data/qam -o types.png
    """
    projection = qam.plot_tsne(**options)
    rows = ((panel["topic"], len(panel["points"])) for panel in projection["panels"])
    show(projection, as_json, f"{table(('topic', 'sentences'), rows)}\n\nWrote {options['output']}.")


COMMANDS = (experiments, tables, leaderboard, analyze)
