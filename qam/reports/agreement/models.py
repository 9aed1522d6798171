"""What a report says of a model beside the people: the verdict in plain words, and the sentences for a paper."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qam.metrics.agreement.ratings import MAIN
from qam.models.base.names import SHIPPED
from qam.reports.base.models import TRAINED, language_model_words
from qam.reports.base.wording import count, interval, listed, stated, value
from qam.reports.terminal.tables import Report, table

if TYPE_CHECKING:
    from qam.annotation.procedure import ModelUse, Procedure

_JOBS = {
    "claim": "finding claims",
    "stance": "giving stances",
    "link": "finding evidence",
    "type": "typing evidence",
    "": "these labels",
}
_MARKS = {"claims": "claim", "stances": "stance", "evidence": "link"}
_CITATION = "the alternative annotator test (Calderon, Reichart and Dror, 2025)"


def described(use: "ModelUse") -> str:
    """Without any name of the user's."""
    settings = use.settings[-1]
    if settings["kind"] == "run":
        return TRAINED
    if settings["kind"] == "shipped":
        versions = sorted({its["qam_version"] for its in use.settings})
        return f"{SHIPPED[settings['model']].words} of qam {listed(versions)}"
    examples = f" and {count(len(settings['examples']), 'annotated passage')}" if settings["examples"] else ""
    names = use.served_as or [settings["model"].partition(":")[2]]
    prompt = f", with the annotators' guidelines{examples} as its prompt"
    return language_model_words(names, use.dates, use.temperatures, prompt)


def layers_of(model: Report) -> dict[str, Report]:
    """Those on which it can be compared. Without layers, the whole is the only one."""
    return {name: its for name, its in model.get("layers", {"": model}).items() if its["items"]}


def verdict(name: str, model: Report) -> list[str]:
    tests = {layer: its["alt_test"] for layer, its in layers_of(model).items()}
    passed, failed, untested = (
        [layer for layer, test in tests.items() if test["passes"] is outcome] for outcome in (True, False, None)
    )
    sentences = []
    if passed:
        sentences.append(f"{name} could stand in for one of these people at {listed([_JOBS[its] for its in passed])}.")
    if failed:
        sentences.append(
            f"{name} has not shown that it could stand in for a person at {listed([_JOBS[its] for its in failed])}."
        )
    for layer, test in tests.items():
        if layer in untested:
            sentences.append(f"For {_JOBS[layer]} there is too little to tell: {test['reason']}.")
        elif "reason" in test:
            sentences.append(f"At {_JOBS[layer]}, {test['reason']}.")
    if any(test["people"] == 2 for test in tests.values()):
        sentences.append("With only two people, the test is weak.")
    return sentences or [f"{name} has no item in common with a person yet."]


def _percent(figure: Report) -> str:
    bounds = "95% CI {:.1%} to {:.1%}".format(*figure["interval"]) if figure["interval"] else interval(figure)
    return f"{figure['value']:.1%} ({bounds})"


def losses(model: Report) -> list[str]:
    return [
        f"On the {count(its['documents'], 'document')} that two annotators read, one of them with the model would have "
        f"missed or mislabelled {_percent(its['missed'])} of the {count(its['marks'], _MARKS.get(question, 'type'))} "
        f"that they settled on, for an F1 of {stated(its['f1'])} against those."
        for question, its in model.get("second_reading", {}).items()
    ]


def model_rows(model: Report, people: Report) -> Iterator[tuple[object, ...]]:
    def share(number: float | None) -> str:
        return "" if number is None else f"{number:.0%}"

    for layer, its in layers_of(model).items():
        test, kappa = its["alt_test"], its["cohen_kappa"]
        theirs = value(people.get("layers", {"": people})[layer]["cohen_kappa"])
        outcome = {True: "passes", False: "fails", None: "untested"}[test["passes"]]
        figures = value(kappa), interval(kappa) if kappa["interval"] else "", theirs
        yield layer or "all", its["items"], *figures, share(test["winning_rate"]), share(test["advantage"]), outcome


MODEL_COLUMNS = ("Layer", "items", "kappa", "95% interval", "among people", "winning rate", "advantage", "test")


def models_text(report: Report) -> list[str]:
    parts = []
    for name, model in report.get("models", {}).items():
        parts += [f"The model {name}, beside the people\n{table(MODEL_COLUMNS, model_rows(model, report))}"]
        parts += ["\n".join([*verdict(name, model), *losses(model)])]
    return parts


def rater_paragraph(name: str, model: Report, procedure: "Procedure | None") -> str:
    """Only a workspace knows what the model is, and that no annotator saw its labels."""
    use = procedure.models.get(name) if procedure else None
    layers = layers_of(model)
    if not layers:
        return ""
    if use:
        gaps = f" It gave no answer on {count(use.unanswered_pages, 'page')}." if use.unanswered_pages else ""
        sentences = [f"The pages were also answered by {described(use)}, whose labels no annotator saw.{gaps}"]
    else:
        sentences = [f"The items were also labelled by a model ({name})."]
    for_job = {layer: f" for {_JOBS[layer]}" if layer else "" for layer in layers}
    kappas = (f"{stated(its['cohen_kappa'])}{for_job[layer]}" for layer, its in layers.items())
    sentences.append(f"Its Cohen's kappa with the annotators, pooled over them, was {'; '.join(kappas)}.")
    if tested := {layer: its["alt_test"] for layer, its in layers.items() if its["alt_test"]["people"]}:
        outcomes = (
            f"{'passed' if test['passes'] else 'failed'}{for_job[layer]} (winning rate "
            f"{test['winning_rate']:.2f}, advantage probability {test['advantage']:.2f}"
            f"{', but ' + test['reason'].replace(' is ', ' was ') if 'reason' in test else ''})"
            for layer, test in tested.items()
        )
        epsilon = next(iter(tested.values()))["epsilon"]
        sentences.append(f"In {_CITATION}, with \N{GREEK SMALL LETTER EPSILON} = {epsilon}, it {'; '.join(outcomes)}.")
        if tested.keys() & {"claim", "link"}:
            sentences.append(
                "For finding claims and evidence, only items that an annotator or the model marked were tested."
            )
    return " ".join(sentences)


def second_reader_sentences(report: Report, procedure: "Procedure") -> Iterator[str]:
    """For the main round's paragraph."""
    asked = procedure.asked[MAIN].values()
    for use in (its for its in procedure.models.values() if its.is_second_reader):
        documents = {key for its in asked for key in its.model_documents}
        everything = {key for its in asked for key in its.documents}
        if documents:
            yield (
                f"In {len(documents):,} of the {count(len(everything), 'document')}, one of the two readers was "
                f"{described(use)}. Annotators never saw its labels, and the adjudicator was not told which answer was "
                f"the model's. Of the {count(sum(its.model_items for its in asked), 'item')} that it read, "
                f"{sum(its.model_agreed for its in asked):,} were settled by its agreement with one annotator."
            )
        if taken := sum(its.taken_from_model for its in asked):
            yield f"{count(taken, 'page')} first meant for a model went to a second person instead."
        if documents and report["items"]:
            which = "those pages and " if taken else ""
            yield f"Agreement is measured on {which}the other documents, which were drawn at random for two annotators."
