"""What each table holds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from qam.errors import QamError
from qam.files.text import read_toml
from qam.paper.layout import Column, PaperTable, Protocol
from qam.paper.owners import PUBLISHED, is_shipped, protocol_of
from qam.paper.ranking import QUADTAG_WITH_EXTRA, ranking_table
from qam.paper.records import CORPUS_FILE, RECORD_FILE, SEARCH_PREFIX, WITH_EXTRA, Profile, Record, only_types
from qam.paper.scores import MEASURES, NOT_RUN, Result, percent_range
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import p_text, percent_interval
from qam.reports.errors.text import view_name
from qam.resources import resource

OTHER_RECORDS = "other-records"
SYSTEM_TITLES = {
    "pipeline-cets": "Pipeline C-E-T-S",
    "pipeline-cest": "Pipeline C-E-S-T",
    "pipeline-cset": "Pipeline C-S-E-T",
    "generative": "Generative baseline",
    "tagging": "Tagging baseline",
    "quadtag": "QuadTAG",
    "extractor": "Extractor (not the shipped model)",
}
# Each gets a row only where it has a record.
_FURTHER_TITLES = {f"{name}{WITH_EXTRA}": f"{title}, with extra rows" for name, title in SYSTEM_TITLES.items()}
_TEMPLATE_TITLES = {
    "template-prompt": "Prompt",
    "template-claim-first": "Claim first",
    "template-evidence-first": "Evidence first",
    "template-paraphrase": "Paraphrased stance",
    "quadtag": "Default",
}
_RATIO_TITLES = {"ratio-1": "1", "ratio-3": "3", "quadtag": "5", "ratio-10": "10"}
_VIEW_ROWS = (
    ("Claim", "quadtag", "claim"),
    ("Claim, evidence", "quadtag", "claim_evidence"),
    ("Claim, stance", "quadtag", "claim_stance"),
    ("Claim, evidence, type", "quadtag", "claim_evidence_type"),
    ("The same, trained with a dummy stance", "dummy-stance", "claim_evidence_type"),
    ("Claim, evidence, stance", "quadtag", "claim_evidence_stance"),
    ("The same, trained with a dummy type", "dummy-type", "claim_evidence_stance"),
)
_ABLATIONS = {*_TEMPLATE_TITLES, *_RATIO_TITLES, *(experiment for _, experiment, _ in _VIEW_ROWS)} - {"quadtag"}
_QUADRUPLETS_IN_TEST = 2841


class _Line(NamedTuple):
    titles: tuple[str, ...]
    experiment: str
    published: list[Any] | None
    split: str = "test"
    view: str = "quadruplet"


def published_figures() -> dict[str, Any]:
    return read_toml(resource("experiments", "published.toml"))


def _published_cell(figure: float | list[float]) -> str:
    return "{:.2f} ± {:.2f}".format(*figure) if isinstance(figure, list) else f"{figure:.2f}"


def _verdict(difference: Mapping[str, Any]) -> str:
    if difference["p_value"] is None:
        return f"{100 * difference['difference']:+.1f}, cannot tell"
    chance = "within noise" if difference["within_noise"] else p_text(difference["p_value"])
    return f"{100 * difference['difference']:+.1f}, {chance}"


def _why_no_score(profile: Profile, experiment: str) -> str:
    """Only what the paper or qam has tried can be missing from a profile."""
    if profile.experiments.get(experiment):
        return "no score"
    return NOT_RUN if experiment in {*SYSTEM_TITLES, *_FURTHER_TITLES, *_ABLATIONS} else ""


def _other_data(profile: Profile, lines: Sequence[_Line]) -> Iterator[str]:
    """Any split file has windows, so a score by window need not be one on QAM."""
    tests = (Result.of(profile, line.experiment, "test", "quadruplet") for line in lines)
    if sizes := {size for result in tests if result for size in result.values("gold")} - {_QUADRUPLETS_IN_TEST}:
        yield (
            f"In {protocol_of(profile).title}, a test split is not QAM's, so its scores cannot be set against the "
            f"others: it has {min(sizes):,} quadruplets by window, and QAM's has {_QUADRUPLETS_IN_TEST:,}."
        )


def _score_table(
    name: str, title: str, heads: Sequence[str], lines: Sequence[_Line], profiles: Sequence[Profile]
) -> PaperTable:
    columns = [*(Column(None, head) for head in heads), *(Column(PUBLISHED, head) for head in ("P", "R", "F1"))]
    rows = [[*line.titles, *(map(_published_cell, line.published) if line.published else [""] * 3)] for line in lines]
    notes: list[str] = []
    for profile in profiles:
        results = [Result.of(profile, line.experiment, line.split, line.view) for line in lines]
        if not (is_shipped(profile) or any(results)):
            continue
        columns += (
            Column(protocol_of(profile), head) for head in ("P", "R", "F1", "95% interval", "Seeds", "Minus QuadTAG")
        )
        within_noise = []
        for row, line, result in zip(rows, lines, results, strict=True):
            if result is None:
                row += ["", "", _why_no_score(profile, line.experiment), "", "", ""]
                continue
            had_extra = result.records[0].values.get("extra") or line.experiment.endswith(WITH_EXTRA)
            peer = QUADTAG_WITH_EXTRA if had_extra and QUADTAG_WITH_EXTRA in profile.experiments else "quadtag"
            reference, verdict = Result.of(profile, peer, line.split, line.view), ""
            if reference and line.experiment != peer and (difference := result.minus(reference)):
                within_noise.append(difference["within_noise"])
                verdict = _verdict(difference)
            row += [*map(result.cell, MEASURES), percent_range(result.interval), str(len(result.records)), verdict]
        notes += _other_data(profile, lines)
        if any(within_noise):
            notes.append(
                f"In {protocol_of(profile).title}, {sum(within_noise)} of {len(within_noise)} differences are "
                "within noise. Those neither confirm nor refute the paper."
            )
    return PaperTable(name, title, columns, rows, notes)


def _systems_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    recorded = {experiment for profile in profiles for experiment in profile.experiments}
    titles = {name: title for name, title in _FURTHER_TITLES.items() if name in recorded} | SYSTEM_TITLES
    for record in (record for profile in profiles for record in profile.records):
        name = record.experiment
        if name not in _ABLATIONS and not only_types(record.system) and _has_a_place(record):
            titles.setdefault(name, f"{name} ({record.system})")
    lines = [
        _Line((title, split), experiment, published[split].get(experiment.removesuffix(WITH_EXTRA)), split)
        for split in ("test", "dev")
        for experiment, title in titles.items()
    ]
    table = _score_table("table3", "Table 3: quadruplet extraction", ("System", "Split"), lines, profiles)
    for profile in profiles:
        table.notes.extend(_own_protocols(profile, titles))
    if QUADTAG_WITH_EXTRA in recorded:
        table.notes.append("A system with extra rows is set against QuadTAG with them. The paper's had QAM train.")
    return table


def _own_protocols(profile: Profile, titles: Mapping[str, str]) -> Iterator[str]:
    for records in profile.experiments.values():
        record = records[0]
        values, title = record.values, titles.get(record.experiment)
        if not title or not (values.get("cross_validated") or values.get("extra")):
            continue
        rows = f"{values['data'].get('extra', {}).get('rows', 0):,} single sentences and pairs"
        if values.get("cross_validated"):
            articles = len(record.articles("dev") or ())
            how = f"{articles} articles and {rows}. Its dev scores are from cross-validation over those articles"
        else:
            # Each seed deals the rows into its own number of windows.
            steps = [seed.values["steps"] for seed in records]
            span = " to ".join(f"{count:,}" for count in sorted({min(steps), max(steps)}))
            how = f"the same articles and {rows}, for {span} steps in all"
        (backbone,) = _without_folders([values["recipe"]["backbone"]])
        yield f"In {protocol_of(profile).title}, {title} has a protocol of its own: {backbone}, trained on {how}."
    if is_shipped(profile):
        yield (
            "The extractor here had fewer rows and less training than the model that ships with qam. "
            "That model's scores are on its card."
        )


def _without_folders(paths: Sequence[str]) -> list[str]:
    return list(map(ShortNames(paths), paths))


def _types_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    averages = ("micro", "macro", "weighted")
    ours, helped = [], []
    for profile in profiles:
        counts: Counter[str] = Counter()
        group = protocol_of(profile)
        splits = (profile.stored(CORPUS_FILE) or {}).get("splits", {})
        for split in splits.values():
            counts.update(split["types"])
        scored = [r for r in profile.records if only_types(r.system) and r.values.get("test")]
        for number, record in enumerate(scored):
            run = f", {record.folder.name}" if number else ""
            ours.append((Protocol(group.name + run, group.title + run), splits, counts, record.values["test"]))
        if extra := sorted({path for record in scored for path in record.values.get("extra", ())}):
            files = ", ".join(_without_folders(extra))
            helped.append(f"In {group.title}, the classifier also learned from the sentences in {files}.")
    names = list(dict.fromkeys([*published["types"], *(name for *_, test in ours for name in test.get("types", {}))]))
    total = sum(size for size, _ in published["types"].values())
    columns = [Column(None, "Type"), *(Column(PUBLISHED, head) for head in ("Sentences", "Share", "F1"))]
    rows: list[list[str]] = []
    for name in names:
        size, f1 = published["types"].get(name, (0, 0))
        rows.append([name, *([f"{size:,}", f"{size / total:.1%}", f"{f1:.2f}"] if size else [""] * 3)])
    rows += ([f"All, {average}", "", "", ""] for average in averages)
    notes = [f"The paper's overall F1 is {published['classifier']['overall']}; it does not say which average that is."]
    for group, splits, counts, test in ours:
        columns += (Column(group, head) for head in ("Sentences", "Share", "F1", "95% interval"))
        for row, name in zip(rows, (*names, *averages), strict=True):
            scores = test.get(name) if name in averages else test.get("types", {}).get(name)
            row += [f"{counts[name]:,}", f"{counts[name] / counts.total():.1%}"] if counts[name] else ["", ""]
            row += [f"{100 * scores['f1']:.2f}", percent_interval(scores)] if scores else [NOT_RUN, ""]
        if splits:
            notes.append(f"In {group.title}, sentences are counted in {' and '.join(splits)}, and F1 is on test.")
    return PaperTable("table1", "Table 1: evidence types", columns, rows, [*notes, *helped])


def _corpus_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    splits = ("train", "dev", "test")
    columns = [Column(None, "Count"), *(Column(PUBLISHED, split) for split in splits)]
    rows = [[name, *(f"{size:,}" for size in counts)] for name, counts in published["corpus"].items()]
    for profile in profiles:
        if counted := (profile.stored(CORPUS_FILE) or {}).get("splits"):
            columns += (Column(protocol_of(profile), split) for split in splits)
            for row in rows:
                row += (f"{counted[split][row[0]]:,}" if split in counted else "no file" for split in splits)
    return PaperTable(
        "table2",
        "Table 2: the corpus",
        columns,
        rows,
        ["Beside the paper's counts are those that qam takes of the split files."],
    )


def _has_a_place(record: Record) -> bool:
    """In the paper's tables. They score by window, and only Table 3 shows dev."""
    dev, test = (record.values.get(split) or {} for split in ("dev", "test"))
    if record.experiment.startswith(SEARCH_PREFIX):
        return False
    return "types" in test or "window" in test or ("window" in dev and record.experiment not in _ABLATIONS)


def _rows_of(record: Record) -> Iterator[list[str]]:
    """For each split that has scores, its fullest view."""
    for split in ("test", "dev", "cross_validation"):
        if not (scores := record.values.get(split)):
            continue
        if "types" in scores:
            scored, figures = "types, micro", scores["micro"]
        else:
            unit = "window" if "window" in scores else "document"
            views = [view for view, figures in scores[unit].items() if figures]
            view = "quadruplet" if "quadruplet" in views else max(views, key=len)
            scored, figures = f"{view_name(view)}, by {unit}", scores[unit][view]
        shares = (f"{100 * figures[measure]:.2f}" if measure in figures else "" for measure in MEASURES)
        yield [split.replace("_", "-"), scored, *shares, percent_interval(figures)]


def _other_records_table(profiles: Sequence[Profile]) -> Iterator[PaperTable]:
    rows: list[list[str]] = []
    for profile in profiles:
        for record in (record for record in profile.records if not _has_a_place(record)):
            try:
                of_record = list(_rows_of(record))
            except (AttributeError, KeyError, TypeError, ValueError):
                of_record = []
            if not of_record:
                raise QamError(
                    f"{record.folder / RECORD_FILE} has no scores to show. Put what `qam evaluate --json` prints "
                    "under 'test' in it, train with --dev or --folds, or leave its folder out of --results."
                )
            rows += ([f"{profile.name}/{record.folder.name}", record.system, *row] for row in of_record)
    columns = [Column(None, head) for head in ("Run", "System", "Split", "Scored")]
    columns += (Column(Protocol("yours", "yours"), head) for head in ("P", "R", "F1", "95% interval"))
    note = "These are your own records. The paper's tables have no place for them, and no figure to set beside them."
    if rows:
        yield PaperTable(OTHER_RECORDS, "Your other records", columns, rows, [note])


def paper_tables(profiles: Sequence[Profile]) -> list[PaperTable]:
    published = published_figures()
    views = [_Line((title,), name, published["views"][name][view], view=view) for title, name, view in _VIEW_ROWS]
    templates = [_Line((title,), name, published["test"][name]) for name, title in _TEMPLATE_TITLES.items()]
    ratios = [_Line((title,), name, published["ratios"][name]) for name, title in _RATIO_TITLES.items()]
    return [
        *_other_records_table(profiles),
        _types_table(published, profiles),
        _corpus_table(published, profiles),
        _systems_table(published, profiles),
        ranking_table(published, profiles),
        _score_table("table4", "Table 4: QuadTAG's partial views, on test", ("View",), views, profiles),
        _score_table("table5", "Table 5: templates, on test", ("Template",), templates, profiles),
        _score_table("table7", "Table 7: negative ratios, on test", ("Ratio",), ratios, profiles),
    ]
