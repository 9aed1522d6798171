"""The paragraph for a paper's methods section. It states only what the records show, and names nobody."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from qam.annotation.procedure import Asked, Procedure
from qam.annotation.question import CLAIMS, EVIDENCE, STANCES, TYPES
from qam.metrics.agreement.layers import CLAIM, LINK, STANCE, TYPE, Rated
from qam.metrics.agreement.ratings import MAIN, PILOT
from qam.reports.agreement.models import losses, second_reader_sentences
from qam.reports.agreement.text import changes_text, link_condition, measured_layers, resampling_text
from qam.reports.base.wording import count, listed, stated
from qam.reports.terminal.tables import Report

_LAYER_WORDS = {
    CLAIM: ("whether a sentence is a claim", "sentence"),
    STANCE: ("the stance, where both marked a claim", "sentence"),
    LINK: ("whether a sentence is evidence for a claim", "candidate"),
    TYPE: ("the type, where both made a link", "link"),
}


def _span(numbers: Collection[int]) -> str:
    return str(min(numbers)) if min(numbers) == max(numbers) else f"{min(numbers)} to {max(numbers)}"


def _adjudication(asked: Asked, noun: str, adjudicators: int) -> Iterator[str]:
    who = "an adjudicator" if adjudicators < 2 else f"one of {adjudicators} successive adjudicators"
    readers = "readers" if asked.model_items else "annotators"
    if asked.waiting:
        yield f"Answers were still awaited on {count(asked.waiting, noun)}."
    if asked.differed:
        reconciled = asked.differed - asked.differed_ruled - asked.differed_open
        outcomes = {
            f"{who} ruled on {asked.differed_ruled:,}": asked.differed_ruled,
            f"the {readers} later agreed on {reconciled:,}": reconciled,
            f"{asked.differed_open:,} remained open": asked.differed_open,
        }
        outcome = f"of these, {listed([text for text, n in outcomes.items() if n])}"
        yield (
            f"The {readers} differed on {asked.differed:,} of the {count(asked.items, noun)} "
            f"({asked.differed / asked.items:.1%}); "
            f"{f'{who} ruled on each' if asked.differed_ruled == asked.differed else outcome}."
        )
    routes = {
        "chosen by an automatic audit for likely label errors": asked.referred_by_audit,
        "referred by hand": asked.referred_by_hand,
        "taken up without a referral": asked.unreferred,
    }
    if total := sum(routes.values()):
        how = listed([f"{n:,} {route}" for route, n in routes.items() if n])
        yield (
            f"{count(total, noun)} on which the {readers} had not differed went to adjudication too ({how}); "
            f"{who} ruled on {asked.others_ruled:,} of them and changed the label of {asked.overruled:,}."
        )


def _design(readers: Counter[int], noun: str) -> str:
    """`readers` counts the items or documents by the number of annotators that each has."""
    if len(readers) == 1:
        return f"{'Each' if readers.total() > 1 else 'It'} had {count(min(readers), 'annotator')}."
    shares = listed([f"{readers[size]:,} had {count(size, 'annotator')}" for size in sorted(readers)])
    measured = f" Agreement is measured on the {count(readers.total() - readers[1], noun)} with two or more."
    return f"Of these, {shares}.{measured * bool(readers[1])}"


def _compared_documents(rated: Rated) -> Iterator[str]:
    readers: dict[str, set[str]] = defaultdict(set)
    for ratings in rated.layers.values():
        for item, given in ratings.items.items():
            readers[ratings.articles.get(item, "")].update(given)
    annotators = count(len(set().union(*readers.values())), "annotator")
    if "" in readers:
        yield f"{annotators} were compared."
        return
    sizes = Counter(map(len, readers.values())) + Counter({1: rated.unshared_documents})
    yield f"{annotators} annotated {count(sizes.total(), 'document')}."
    yield _design(sizes, "document")


def _one_question(report: Report, rated: Rated, before_rulings: bool) -> Iterator[str]:
    items, labels = rated.overall.items.values(), len(report["labels"])
    pooled = f", pooled over the {len(report['pairs'])} pairs of annotators," if len(report["pairs"]) > 1 else ""
    choice = f" with one of {labels} labels" if labels > 1 else ", all with the same label"
    yield f"{len(set().union(*items))} annotators labelled {count(len(items), 'item')}{choice}."
    yield _design(Counter(map(len, items)), "item")
    yield (
        f"{'Before any adjudication, observed' if before_rulings else 'Observed'} agreement was "
        f"{report['observed_agreement']['value']:.1%}."
    )
    yield (
        f"Cohen's kappa{pooled} was {stated(report['cohen_kappa'])}, and Krippendorff's alpha was "
        f"{stated(report['krippendorff_alpha'])}."
    )
    yield resampling_text(report)


def _readers(asked: Asked) -> str:
    noun = "reader" if asked.model_items else "annotator"
    return f"{_span(asked.readers)} {noun}{'s' if max(asked.readers) > 1 else ''}"


def _on_pages(procedure: Procedure, round_name: str) -> Iterator[str]:
    by_question, adjudicators = procedure.asked[round_name], procedure.adjudicators[round_name]
    claims, stances, evidence, types = (by_question.get(name, Asked()) for name in (CLAIMS, STANCES, EVIDENCE, TYPES))
    annotators = count(len(set().union(*(asked.annotators for asked in by_question.values()))), "annotator")
    annotators += " and a model" if any(asked.model_items for asked in by_question.values()) else ""
    if claims.pages:
        yield (
            f"{annotators} worked on {count(claims.items, 'sentence')} from "
            f"{count(len(claims.documents), 'document')}. {'First, each' if EVIDENCE in by_question else 'Each'} page "
            f"of up to {count(claims.longest_page, 'sentence')} was given to {_span(claims.readers)} of them, who "
            "marked each claim as for or against the topic."
        )
        yield from _adjudication(claims, "sentence", adjudicators)
    else:
        documents = set().union(*(asked.documents for asked in by_question.values()))
        yield f"{annotators} completed the labels of {count(len(documents), 'document')}."
    if evidence.pages:
        reach, settled = procedure.reach or 0, evidence.pages - evidence.given_pages
        nearby = f" and the sentences up to {reach} before and after it" if reach else ""
        which = {
            f"each settled claim ({settled:,} in all)": settled,
            f"each claim that came without evidence ({evidence.given_pages:,} in all)": evidence.given_pages,
        }
        start = f"{'Second, ' if claims.pages else ''}{listed([text for text, n in which.items() if n])}"
        yield (
            f"{start[0].upper()}{start[1:]} was given to {_readers(evidence)}, who marked its evidence, and the type "
            f"of that, among the claim itself{nearby}."
        )
        yield from _adjudication(evidence, "candidate", adjudicators)
    elif claims.pages:
        is_asked = EVIDENCE in by_question
        yield (
            "No claim was settled, so there is no evidence to report on." if is_asked else "Evidence was not asked for."
        )
    for asked, noun, part in ((stances, "claim", "stance"), (types, "link", "type")):
        if asked.pages:
            yield f"Each {noun} that came without a {part} ({asked.items:,} in all) got one from {_readers(asked)}."
            yield from _adjudication(asked, noun, adjudicators)
    if suspended := procedure.suspended_claims[round_name]:
        yield f"Any answers on the evidence of {count(suspended, 'claim')} later withdrawn or disputed are left out."


def _single(procedure: Procedure, round_name: str) -> Iterator[str]:
    if procedure.reach is None:
        (asked,) = procedure.asked[round_name].values()
        yield f"{count(len(asked.annotators), 'annotator')} labelled {count(asked.items, 'item')}."
        yield from _adjudication(asked, "item", procedure.adjudicators[round_name])
    else:
        yield from _on_pages(procedure, round_name)
    if procedure.is_single:
        yield "Each item had one annotator, so agreement was not measured."


def _history(procedure: Procedure, round_name: str) -> Iterator[str]:
    for role, people in sorted(procedure.redone.items()):
        yield f"All answers of {count(people, f'further {role}')} were set aside, and count in no label or figure."
    for label, names in procedure.merged.items():
        yield (
            f"The labels {listed(names)} were merged into {label} during the campaign; earlier answers count under "
            "that label, in all figures."
        )
    if round_name != MAIN:
        return
    if procedure.chosen:
        yield (
            f"{count(procedure.chosen, 'document')} were chosen for annotation because a model expected many claims in "
            "them, and are no random sample."
        )
    if procedure.qualifying_pages:
        mixed = (
            f", and up to {procedure.mixed_pages:,} more were mixed into their work" if procedure.mixed_pages else ""
        )
        yield (
            f"Each annotator first answered up to {count(procedure.qualifying_pages, 'page')} whose answers were "
            f"known, and was then shown those answers{mixed}. No figure here includes these pages."
        )
    if pilots := [name for name, its in procedure.asked.items() if name != MAIN and any(a.pages for a in its.values())]:
        whose = "The pilot's items" if len(pilots) == 1 else f"The items of the {len(pilots)} pilots"
        yield f"{whose} are not in these figures."
    if procedure.scheme_revisions:
        revisions = count(procedure.scheme_revisions, "time")
        yield f"The guidelines or the labels were revised {revisions} during the campaign."


def _layer_figures(report: Report, before_rulings: bool, given: Collection[str] = ()) -> Iterator[str]:
    """In the `given` layers, some claims or links came with the documents."""
    layers = report["layers"]
    pooled = ", pooled over pairs of annotators," if len(report["pairs"]) > 1 else ""
    figures = []
    for name, (what, noun) in _LAYER_WORDS.items():
        if layers[name]["items"]:
            f1 = f", with F1 {stated(layers[name]['f1'])}" if "f1" in layers[name] else ""
            size = count(layers[name]["items"], noun)
            what = f"the {name} of a {'claim' if name == STANCE else 'link'}" if name in given else what
            figures.append(f"{stated(layers[name]['cohen_kappa'])} for {what} ({size}){f1}")
    yield f"{'Before any adjudication, ' if before_rulings else ''}Cohen's kappa{pooled} was {'; '.join(figures)}."
    if layers[LINK]["items"]:
        yield link_condition(layers[LINK])
    yield resampling_text(report)


def round_paragraph(report: Report, rated: Rated, round_name: str = MAIN, procedure: Procedure | None = None) -> str:
    """Only a workspace has a `procedure`. A file may have been corrected after the annotators met."""
    layers = report.get("layers", {})
    on_model = list(second_reader_sentences(report, procedure)) if procedure and round_name == MAIN else []
    has_model = procedure and any(asked.model_items for asked in procedure.asked[round_name].values())
    if procedure and (procedure.is_single or has_model) and not measured_layers(report):
        is_begun = any(asked.annotators for asked in procedure.asked[round_name].values())
        sentences = [*_single(procedure, round_name), *on_model] if is_begun else []
    elif not measured_layers(report):
        sentences = []
    elif not layers:
        sentences = list(_one_question(report, rated, procedure is not None))
        if procedure:
            for asked in procedure.asked[round_name].values():
                sentences += _adjudication(asked, "item", procedure.adjudicators[round_name])
        sentences += on_model
    elif procedure:
        given = [layer for layer, name in ((STANCE, STANCES), (TYPE, TYPES)) if name in procedure.asked[round_name]]
        sentences = [*_on_pages(procedure, round_name), *on_model, *_layer_figures(report, True, given)]
    else:
        sentences = [*_compared_documents(rated), *_layer_figures(report, False)]
    if not sentences:
        return ""
    if changed := sum(its["changed_after_ruling"] for its in layers.values() or [report]):
        sentences.append(changes_text(changed))
    sentences += (sentence for model in report.get("models", {}).values() for sentence in losses(model) if has_model)
    sentences += _history(procedure, round_name) if procedure else ()
    opening = {MAIN: "", PILOT: "In a pilot round, "}.get(round_name, "In a further pilot round, ")
    return opening + " ".join(sentences)
