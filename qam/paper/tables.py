"""What each table holds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from qam.files.text import read_toml
from qam.paper.layout import Column, PaperTable
from qam.paper.records import CORPUS_FILE, SEARCH_PREFIX, Profile, only_types
from qam.paper.scores import MEASURES, NOT_RUN, Result, percent_range
from qam.resources import resource

PUBLISHED = "published"
SYSTEM_TITLES = {
    "pipeline-cets": "Pipeline C-E-T-S",
    "pipeline-cest": "Pipeline C-E-S-T",
    "pipeline-cset": "Pipeline C-S-E-T",
    "generative": "Generative baseline",
    "tagging": "Tagging baseline",
    "quadtag": "QuadTAG",
    "extractor": "qam's extractor",
}
# These get a row only where they have a record.
_FURTHER_TITLES = {
    "generative-extra": "Generative baseline, with extra rows",
    "quadtag-extra": "QuadTAG, with extra rows",
}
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
    chance = "within noise" if difference["within_noise"] else f"p = {difference['p_value']:.3f}"
    return f"{100 * difference['difference']:+.1f}, {chance}"


def _score_table(
    name: str, title: str, heads: Sequence[str], lines: Sequence[_Line], profiles: Sequence[Profile]
) -> PaperTable:
    columns = [*(Column("", head) for head in heads), *(Column(PUBLISHED, head) for head in ("P", "R", "F1"))]
    rows = [[*line.titles, *(map(_published_cell, line.published) if line.published else [""] * 3)] for line in lines]
    notes = []
    for number, profile in enumerate(profiles):
        results = [Result.of(profile, line.experiment, line.split, line.view) for line in lines]
        if number and not any(results):
            continue
        columns += (Column(profile.name, head) for head in ("P", "R", "F1", "95% interval", "Seeds", "Minus QuadTAG"))
        within_noise = []
        for row, line, result in zip(rows, lines, results, strict=True):
            if result is None:
                row += ["", "", NOT_RUN, "", "", ""]
                continue
            reference = Result.of(profile, "quadtag", line.split, line.view)
            verdict = ""
            if reference and line.experiment != "quadtag" and (difference := result.minus(reference)):
                within_noise.append(difference["within_noise"])
                verdict = _verdict(difference)
            row += [*map(result.cell, MEASURES), percent_range(result.interval), str(len(result.records)), verdict]
        if any(within_noise):
            notes.append(
                f"In {profile.name}, {sum(within_noise)} of {len(within_noise)} differences are within noise. "
                "Those neither confirm nor refute the paper."
            )
    return PaperTable(name, title, columns, rows, notes)


def _systems_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    elsewhere = {*_TEMPLATE_TITLES, *_RATIO_TITLES, *(experiment for _, experiment, _ in _VIEW_ROWS)}
    titles = dict(SYSTEM_TITLES)
    for record in (record for profile in profiles for record in profile.records):
        name = record.experiment
        if name not in elsewhere and not only_types(record.system) and not name.startswith(SEARCH_PREFIX):
            titles.setdefault(name, _FURTHER_TITLES.get(name, f"{name} ({record.system})"))
    lines = [
        _Line((title, split), experiment, published[split].get(experiment), split)
        for split in ("test", "dev")
        for experiment, title in titles.items()
    ]
    table = _score_table("table3", "Table 3: quadruplet extraction", ("System", "Split"), lines, profiles)
    for profile in profiles:
        table.notes.extend((*_own_protocols(profile, titles), *_worth_of_the_table(profile)))
    return table


def _own_protocols(profile: Profile, titles: Mapping[str, str]) -> Iterator[str]:
    for record in (records[0] for records in profile.experiments.values()):
        values, title = record.values, titles.get(record.experiment)
        if not title or not (values.get("cross_validated") or values.get("extra")):
            continue
        rows = f"{values['data'].get('extra', {}).get('rows', 0):,} single sentences and pairs"
        if values.get("cross_validated"):
            articles = len(record.articles("dev") or ())
            how = f"{articles} articles and {rows}. Its dev scores are from cross-validation over those articles"
        else:
            how = f"the same articles and {rows}, for {values['steps']:,} steps"
        yield f"In {profile.name}, {title} has a protocol of its own: {values['recipe']['backbone']}, trained on {how}."


def _worth_of_the_table(profile: Profile) -> Iterator[str]:
    """The paper's claim is that the tagging table helps the generator."""
    helped, alone = (Result.of(profile, name, "test", "quadruplet") for name in ("quadtag-extra", "generative-extra"))
    if helped and alone and (difference := helped.minus(alone)):
        yield (
            f"In {profile.name}, with extra rows, QuadTAG minus the generative baseline is {_verdict(difference)}, "
            f"on test. The 95% interval is {percent_range(difference['interval'])}."
        )


def _types_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    averages = ("micro", "macro", "weighted")
    ours, helped = [], []
    for number, profile in enumerate(profiles):
        counts: Counter[str] = Counter()
        splits = (profile.stored(CORPUS_FILE) or {}).get("splits", {})
        for split in splits.values():
            counts.update(split["types"])
        scored = [r for r in profile.records if only_types(r.system) and r.values.get("test")]
        ours += [
            (profile.name + (f", {r.folder.name}" if n else ""), splits, counts, r.values["test"])
            for n, r in enumerate(scored)
        ]
        if extra := sorted({path for record in scored for path in record.values.get("extra", ())}):
            helped.append(f"In {profile.name}, the classifier also learned from the sentences in {', '.join(extra)}.")
        if not scored and not number:
            ours.append((profile.name, splits, counts, {}))
    names = list(dict.fromkeys([*published["types"], *(name for *_, test in ours for name in test.get("types", {}))]))
    total = sum(count for count, _ in published["types"].values())
    columns = [Column("", "Type"), *(Column(PUBLISHED, head) for head in ("Sentences", "Share", "F1"))]
    rows = []
    for name in names:
        count, f1 = published["types"].get(name, (0, 0))
        rows.append([name, *([f"{count:,}", f"{count / total:.1%}", f"{f1:.2f}"] if count else [""] * 3)])
    rows += ([f"All, {average}", "", "", ""] for average in averages)
    notes = [f"The paper's overall F1 is {published['classifier']['overall']}; it does not say which average that is."]
    for group, splits, counts, test in ours:
        columns += (Column(group, head) for head in ("Sentences", "Share", "F1", "95% interval"))
        for row, name in zip(rows, (*names, *averages), strict=True):
            scores = test.get(name) if name in averages else test.get("types", {}).get(name)
            row += [f"{counts[name]:,}", f"{counts[name] / counts.total():.1%}"] if counts[name] else ["", ""]
            row += [f"{100 * scores['f1']:.2f}", percent_range(scores["f1_interval"])] if scores else [NOT_RUN, ""]
        if splits:
            notes.append(f"In {group}, sentences are counted in {' and '.join(splits)}, and F1 is on test.")
    return PaperTable("table1", "Table 1: evidence types", columns, rows, [*notes, *helped])


def _corpus_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    splits = ("train", "dev", "test")
    columns = [Column("", "Count"), *(Column(PUBLISHED, split) for split in splits)]
    rows = [[name, *(f"{count:,}" for count in counts)] for name, counts in published["corpus"].items()]
    for number, profile in enumerate(profiles):
        counted = (profile.stored(CORPUS_FILE) or {}).get("splits", {})
        if counted or not number:
            columns += (Column(profile.name, split) for split in splits)
            for row in rows:
                row += (
                    f"{counted[split][row[0]]:,}" if split in counted else "no file" if counted else NOT_RUN
                    for split in splits
                )
    return PaperTable("table2", "Table 2: the corpus", columns, rows, ["These count the published split files."])


def paper_tables(profiles: Sequence[Profile]) -> list[PaperTable]:
    published = published_figures()
    views = [_Line((title,), name, published["views"][name][view], view=view) for title, name, view in _VIEW_ROWS]
    templates = [_Line((title,), name, published["test"][name]) for name, title in _TEMPLATE_TITLES.items()]
    ratios = [_Line((title,), name, published["ratios"][name]) for name, title in _RATIO_TITLES.items()]
    return [
        _types_table(published, profiles),
        _corpus_table(published, profiles),
        _systems_table(published, profiles),
        _score_table("table4", "Table 4: QuadTAG's partial views, on test", ("View",), views, profiles),
        _score_table("table5", "Table 5: templates, on test", ("Template",), templates, profiles),
        _score_table("table7", "Table 7: negative ratios, on test", ("Ratio",), ratios, profiles),
    ]
