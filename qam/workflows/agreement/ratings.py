"""Ratings from wherever they are: a workspace, corpora, tables, Label Studio exports, or DataFrames."""

import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from qam.annotation.campaign import open_campaign
from qam.annotation.procedure import Procedure, procedure_of
from qam.annotation.question import DEFAULT_REACH
from qam.annotation.ratings import campaign_layers, describe, rate_campaign
from qam.annotation.studio.export_ratings import (
    flat_export_source,
    full_export_sources,
    is_flat_export,
    is_full_export,
)
from qam.annotation.workspace import DATABASE_FILE
from qam.corpus.folders import RATINGS_FILE, RELEASE_FILE
from qam.corpus.schemes import read_scheme
from qam.errors import QamError
from qam.files.text import PathLike, read_json
from qam.labels import Label, Scheme, fold
from qam.metrics.agreement.corpus_layers import corpus_layers
from qam.metrics.agreement.layers import SETTLED_CLAIMS, TYPE, Context, Rated, rated_rounds, with_models
from qam.metrics.agreement.ratings import MAIN, Rating, Ratings, ReadAs, collect
from qam.metrics.agreement.tables.names import Role, role_of
from qam.metrics.agreement.tables.parts import Part, divide
from qam.metrics.agreement.tables.raters import refuse_an_adjudicator
from qam.metrics.agreement.tables.reading import read_tables
from qam.metrics.agreement.tables.sources import Options, Source, file_sources, frame_source, record_source
from qam.workflows.agreement.corpora import is_corpus_folder, is_corpus_json, owners, shared_documents

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)

RatingSource: TypeAlias = "PathLike | pandas.DataFrame"
Names: TypeAlias = str | Sequence[str] | None


class Rounds(NamedTuple):
    """`rated` has the main round, and the pilot if there was one. Only a workspace has a `procedure`."""

    rated: dict[str, Rated]
    read_as: list[ReadAs]
    context: Context
    procedure: Procedure | None = None


def read_ratings(
    *sources: RatingSource,
    adjudicator: str | None = None,
    scheme: PathLike | None = None,
    item_column: Names = None,
    annotator_column: str | None = None,
    label_column: str | None = None,
    raters: Names = None,
    tab: Names = None,
    control: str | None = None,
) -> Ratings:
    """The ratings that `agreement` measures, read by the same rules. Of a workspace, they are the main round's.

    Where there are layers, they are those behind the top-level figures: the claims, with their stances.

    >>> import pandas, qam
    >>> wide = pandas.DataFrame({"item": [1, 2], "ann": ["Case", "Case"], "bo": ["Case", None]})
    >>> qam.read_ratings(wide).to_pandas()
      item annotator label
    0    1       ann  Case
    1    1        bo  Case
    2    2       ann  Case
    """
    options = table_options(item_column, annotator_column, label_column, raters, tab, adjudicator)
    rounds = read_rounds(sources, options, control, scheme)
    return replace(rounds.rated[MAIN].overall, read_as=rounds.read_as)


def table_options(
    item: Names,
    annotator: str | None,
    label: str | None,
    raters: Names,
    tab: Names,
    adjudicator: str | None,
    models: Names = None,
) -> Options:
    def listed(names: Names) -> list[str]:
        return [names] if isinstance(names, str) else [str(name) for name in (() if names is None else names)]

    people = [name.strip() for name in raters.split(",") if name.strip()] if isinstance(raters, str) else listed(raters)
    return Options(listed(item), annotator, label, people, listed(tab), adjudicator, listed(models))


def read_rounds(
    sources: Sequence[RatingSource],
    options: Options,
    control: str | None = None,
    scheme: PathLike | None = None,
    *,
    reach: int | None = None,
    described: bool = False,
) -> Rounds:
    """A workspace's `context` and `procedure` take time to work out, and come only with `described`."""
    if not sources:
        raise QamError("Name a workspace, or files of ratings.")
    declared = read_scheme(scheme) if scheme else None
    if len(sources) == 1 and isinstance(sources[0], str | os.PathLike) and Path(sources[0], RELEASE_FILE).is_file():
        sources = [_released_ratings(Path(sources[0]))]
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    is_workspace = len(sources) == len(paths) == 1 and _could_be_a_workspace(paths[0])
    tables_of = [] if is_workspace else [_tables(source, n, options, control) for n, source in enumerate(sources, 1)]
    tables = [table for its_tables in tables_of for table in its_tables or ()]
    if reach is not None and None not in tables_of:
        raise QamError("--reach is for comparing corpora. A campaign's was set when it began, so leave it out.")
    if all(its_tables is None for its_tables in tables_of):
        if control or options.item_columns or options.annotator_column or options.label_column or options.tabs:
            kind = "workspace" if is_workspace else "corpus"
            raise QamError(f"{sources[0]} is a {kind}, which has no columns, tabs or controls to choose from.")
        if is_workspace:
            return _workspace_rounds(paths[0], options, declared, described)
        return _corpus_rounds(paths, options, declared, DEFAULT_REACH if reach is None else reach)
    if not tables:
        raise QamError("These exports hold no annotator's answers. Export the projects that the annotators worked in.")
    if None in tables_of:
        corpus = sources[tables_of.index(None)]
        raise QamError(f"{corpus} is a corpus, and {tables[0]} a table of ratings. Give only corpora, or only tables.")
    if options.tabs and not any(table.tab for table in tables):
        raise QamError("--tab chooses among the tabs of a workbook, and none of the files is one.")
    if control and not any(table.tasks for table in tables):
        raise QamError("--control is for Label Studio's exports. In a table, choose with --label-column.")
    return _table_rounds(tables, options, declared)


def _released_ratings(release: Path) -> Path:
    if not (release / RATINGS_FILE).is_file():
        raise QamError(f"{release} is a release without {RATINGS_FILE}. `qam release -w WORKSPACE` writes that.")
    return release / RATINGS_FILE


def _could_be_a_workspace(path: Path) -> bool:
    """For a folder that is nothing else, opening it as a workspace says what is missing."""
    return path.is_dir() and ((path / DATABASE_FILE).exists() or not is_corpus_folder(path))


def _table_rounds(tables: list[Source], options: Options, scheme: Scheme | None) -> Rounds:
    parts = divide(tables, options)
    read = {key: read_tables(part.sources, _options_for(part, options)) for key, part in parts.items()}
    readings = _by_table([reading for _, its in read.values() for reading in its])
    models = _models_among({name for reading in readings for name in reading["annotators"]}, options)
    left_out = _left_out(readings, options, models)
    divided_by = list(dict.fromkeys(name for part in parts.values() for name in part.divided_by))
    for reading in readings:
        reading["annotators"] = [name for name in reading["annotators"] if name not in left_out | models]
        if divided_by:
            reading["divided_by"] = divided_by
    rows = {key: [row for row in its if row.annotator not in left_out] for key, (its, _) in read.items()}
    conditional_on = SETTLED_CLAIMS if all(part.choices for part in parts.values()) else "the claims in the table"

    def rated(model: str) -> dict[str, Rated]:
        rounds: dict[str, dict[str, Ratings]] = {MAIN: {}}
        for (round_name, layer), part in parts.items():
            choices = _scheme_of(part.choices) if part.choices else None
            counted = (row for row in rows[round_name, layer] if row.annotator == model or row.annotator not in models)
            ratings = collect(counted, (scheme or choices) if layer in ("", TYPE) else choices)
            if not (choices or options.raters or options.adjudicator or model):
                refuse_an_adjudicator(ratings)
            ratings.changed_after_ruling, ratings.anonymous = part.changed_after_ruling, bool(round_name)
            rounds.setdefault(round_name or MAIN, {})[layer or TYPE] = ratings
        return rated_rounds(rounds, conditional_on)

    return Rounds(with_models(rated(""), {model: rated(model) for model in sorted(models)}), readings, Context())


def _scheme_of(labels: Sequence[str]) -> Scheme:
    return Scheme("choices", tuple(Label(name, "") for name in labels))


def _options_for(part: Part, options: Options) -> Options:
    """Nothing needs guessing in a table that qam wrote."""
    is_ours = part.choices and all(source.find("item") for source in part.sources)
    return replace(options, item_columns=["item"]) if is_ours and not options.item_columns else options


def _by_table(readings: list[ReadAs]) -> list[ReadAs]:
    """One reading for each table, whose parts were read apart."""
    whole: dict[tuple[str, str | None], ReadAs] = {}
    for reading in readings:
        first = whole.setdefault((reading["file"], reading["tab"]), reading)
        if first is not reading:
            first["rows"] += reading["rows"]
            first["annotators"] = sorted({*first["annotators"], *reading["annotators"]})
    return list(whole.values())


def _tables(source: RatingSource, number: int, options: Options, control: str | None) -> list[Source] | None:
    """None for a corpus. An export without an annotator's answers has no table."""
    if not isinstance(source, str | os.PathLike):
        # Whoever holds a DataFrame has imported pandas.
        if "pandas" not in sys.modules or not isinstance(source, sys.modules["pandas"].DataFrame):
            raise QamError(f"Ratings come from paths and pandas DataFrames, not from a {type(source).__name__}.")
        tables = [frame_source(source, f"DataFrame {number}")]
    elif (path := Path(source)).is_dir():
        if is_corpus_folder(path):
            return None
        raise QamError(
            f"{path} is a folder, and no corpus. Give one workspace alone, a corpus for each annotator (`qam import` "
            "makes one from brat's files), or files."
        )
    elif path.suffix.lower() in (".json", ".jsonl"):
        entries = read_json(path)
        if is_corpus_json(entries):
            return None
        if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
            raise QamError(f"{path} is neither an export of Label Studio nor a list of rows, each an object.")
        if is_full_export(entries):
            return full_export_sources(path, entries, control or options.label_column)
        tables = [record_source(path, entries)]
    else:
        tables = file_sources(path, options)
    return [flat_export_source(table, control) if is_flat_export(table) else table for table in tables]


def _left_out(readings: list[ReadAs], options: Options, models: set[str]) -> set[str]:
    people = {name for reading in readings for name in reading["annotators"]}
    columns = {name for reading in readings for name in reading["columns_left_out"]}
    _require(options.raters, people, "rater")
    _require([options.adjudicator] if options.adjudicator is not None else [], people | columns, "adjudicator")
    return _not_counted(people - models, options)


def _models_among(raters: set[str], options: Options) -> set[str]:
    _require(options.models, raters, "model")
    return {name for name in raters if fold(name) in map(fold, options.models)}


def _not_counted(people: set[str], options: Options) -> set[str]:
    """The adjudicator, and whoever is not among the chosen raters."""
    left_out = {name for name in people if fold(name) == fold(options.adjudicator or "")}
    if options.raters:
        return left_out | {name for name in people if fold(name) not in map(fold, options.raters)}
    finals = {name for name in people - left_out if role_of(name) is Role.FINAL}
    if finals and len(people - left_out - finals) > 1:
        names = " and ".join(map(repr, sorted(finals)))
        log.warning("Leaving %s out, as a final label and no annotator. --raters a,b overrules that.", names)
        return left_out | finals
    return left_out


def _require(names: Sequence[str], known: set[str], what: str) -> None:
    for name in names:
        if fold(name) not in map(fold, known):
            raise QamError(f"The {what} {name!r} is not in the ratings. They have: {', '.join(sorted(known))[:300]}.")


def _workspace_rounds(path: Path, options: Options, scheme: Scheme | None, described: bool) -> Rounds:
    with open_campaign(path) as campaign:
        _require(options.models, set(campaign.models), "model")
        people = set(map(campaign.person, options.raters) if options.raters else campaign.roles)
        people -= {campaign.person(options.adjudicator)} if options.adjudicator else set()

        @cache
        def layers_of(model: str) -> dict[str, dict[str, Ratings]]:
            rounds = campaign_layers(campaign, model)
            for layers in rounds.values() if scheme or options.adjudicator or options.raters else ():
                for layer, ratings in layers.items():
                    layers[layer] = _narrowed(ratings, path, scheme if layer == TYPE else None, people | {model})
            return rounds

        details = (describe(campaign, layers_of("")), procedure_of(campaign)) if described else (Context(), None)
        return Rounds(rate_campaign(campaign, layers_of), [], *details)


def _corpus_rounds(paths: list[Path], options: Options, scheme: Scheme | None, reach: int) -> Rounds:
    if reach < 0:
        raise QamError(f"The reach is {reach}. Give a number of sentences, from 0.")
    corpora = everyone = owners(paths) if len(paths) > 1 else {}
    models = _models_among(set(corpora), options)
    if corpora:
        _require(options.raters, set(corpora), "rater")
        _require([options.adjudicator] if options.adjudicator else [], set(corpora), "adjudicator")
        left_out = _not_counted(set(corpora) - models, options) | models
        corpora = {name: path for name, path in corpora.items() if name not in left_out}
    if len(corpora) < 2:
        raise QamError(
            "A corpus holds one reading, and agreement needs two. Give one for each annotator, as in `qam iaa ana "
            "ben`, or the campaign's workspace, or a release's ratings.csv."
        )
    shared, readings = shared_documents(corpora)
    rated, context = corpus_layers(shared, reach, scheme)
    rated.unshared_documents = sum(reading["rows"] - reading["shared_documents"] for reading in readings)
    for model in sorted(models):
        rated.with_models[model], _ = corpus_layers(
            shared_documents(corpora | {model: everyone[model]})[0], reach, scheme
        )
    return Rounds({MAIN: rated}, readings, context)


def _narrowed(ratings: Ratings, where: Path, scheme: Scheme | None, people: set[str]) -> Ratings:
    rows = (
        Rating(item, name, label, f"{where}, item {item}")
        for item, given in ratings.items.items()
        for name, label in given.items()
        if name in people
    )
    kept = collect(rows, scheme or _scheme_of(ratings.labels))
    return replace(ratings, labels=kept.labels, items=kept.items)
