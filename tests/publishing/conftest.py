from dataclasses import replace

import pytest

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from tests.annotation.question_helpers import answer_open_pages, document, started
from tests.helpers import SAMPLE
from tests.publishing.helpers import ADJUDICATOR, NOTE, PEOPLE


def marks_of(person, names):
    """Everyone finds the first claim, and each strays from the others in their own way."""
    turn, marks = PEOPLE.index(person) if person in PEOPLE else 0, {}
    for n, name in enumerate(names):
        marks[name, None, 1] = "Against" if (n + turn) % 4 == 0 else "Support"
        marks[name, 1, 2] = ("Case", "Expert", "Research")[(n + turn // 2) % 3]
        if (n + turn) % 2:
            marks |= {(name, None, 5): "Against", (name, 1, 3): "Case", (name, 5, 5): "Explanation"}
    return marks


@pytest.fixture(scope="session")
def asked(tmp_path_factory):
    """A finished campaign of two questions, with a pilot and revised guidelines. Its ids are local paths."""
    folder = tmp_path_factory.mktemp("asked")
    names = [f"/home/zofia/essays/essay{n}.txt" for n in range(8)]
    documents = [replace(document(f"essay {n}", 8), id=name) for n, name in enumerate(names)]
    workspace = started(folder, documents, PEOPLE, pilot=8, reach=3)
    (folder / "claims.md").write_text("Mark claims. Ask Quentin (quentin@uni.example), or see /home/zofia/notes.md.")
    for _ in ("pilot", "main"):
        for person in [*PEOPLE, ADJUDICATOR] * 2:
            answer_open_pages(workspace, person, marks_of(person, names))
        qam.grow_campaign(workspace, claim_guidelines=folder / "claims.md")
    qam.finalize(workspace, folder / "final")
    qam.release(folder / "final", folder / "release", workspace=workspace)
    return folder


@pytest.fixture(scope="session")
def typed(tmp_path_factory):
    """A finished typing campaign on windows from IAM, split anew. Nobody uses the type Others."""
    folder = tmp_path_factory.mktemp("typed")
    qam.build_from_iam(SAMPLE / "iam", folder / "built")
    qam.init_campaign(folder / "built", folder / "workspace", annotators=PEOPLE, adjudicator=ADJUDICATOR)
    for turn, person in enumerate([*PEOPLE, ADJUDICATOR]):
        with open_campaign(folder / "workspace", writing=True) as campaign:
            labels = {item: campaign.scheme.names[(n + (n % 5 == turn)) % 4] for n, item in enumerate(campaign.pages)}
            shown = campaign.shown if person == ADJUDICATOR else lambda _: ""
            open_items = campaign.open_items(person)
            campaign.store([Answer(i, person, "test", labels[i], note=NOTE, shown=shown(i)) for i in open_items])
    qam.finalize(folder / "workspace", folder / "final")
    qam.split_corpus(folder / "final", folder / "split", ratio=(2, 1, 1))
    qam.release(folder / "split", folder / "release", workspace=folder / "workspace")
    return folder
