"""A small corpus of documents, and people who answer its pages without a transport."""

import qam
from qam import Argument, Stance
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from qam.text.splitting import split_document

TOPIC = "Should we ban cars?"
# By (document, claim or None, sentence), for a document "a" of 14 sentences.
MARKS = {
    ("a", None, 2): "Support",
    ("a", None, 5): "Against",
    ("a", None, 13): "Support",
    ("a", 2, 2): "Expert",
    ("a", 2, 3): "Case",
    ("a", 5, 3): "Research",
}
ARGUMENT = Argument(
    {2: Stance.SUPPORT, 5: Stance.AGAINST, 13: Stance.SUPPORT}, {(2, 2): "Expert", (2, 3): "Case", (5, 3): "Research"}
)


def document(name, length, topic=TOPIC):
    """Paragraphs of four sentences."""
    sentences = [f"Sentence {number} of {name} is here." for number in range(length)]
    text = "\n\n".join(" ".join(sentences[start : start + 4]) for start in range(0, length, 4))
    return split_document(name, topic, text)


def started(folder, documents, annotators=("ana", "ben"), **options):
    qam.write_documents(folder / "corpus" / "documents.jsonl", documents)
    qam.init_campaign(folder / "corpus", folder / "workspace", annotators=annotators, adjudicator="eva", **options)
    return folder / "workspace"


def answer_open_pages(workspace, person, marks, question=None, seconds=0):
    """`marks` maps (document, claim or None, sentence) to a label. Every other row is No."""
    with open_campaign(workspace, writing=True) as campaign:
        answers = [
            Answer(
                item,
                person,
                "test",
                marks.get((page.doc_id, page.claim, page.number_of(item)), "No"),
                shown=campaign.shown(item) if person == campaign.adjudicator else "",
                seconds=seconds,
            )
            for page in campaign.open_pages(person)
            if question in (None, page.question)
            for item in campaign.asked_on(page, person)
        ]
        campaign.store(answers)


def item_at(workspace, name, claim, number):
    with open_campaign(workspace) as campaign:
        pages = (page for page in campaign.pages.values() if (page.doc_id, page.claim) == (name, claim))
        return next(page.items[page.numbers.index(number)] for page in pages if number in page.numbers)


def finalized(workspace, **options):
    qam.finalize(workspace, workspace.with_name("final"), force=True, **options)
    return {document.id: document for document in qam.read_documents(workspace.with_name("final"))}
