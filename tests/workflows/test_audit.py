"""The audit: which labels it judges from which, what it finds, and what a referral does."""

import pytest

import qam
from benchmarks.audit import with_a_tenth_changed
from qam import Argument
from qam.corpus.decisions import decisions_in
from qam.corpus.splits import load_split
from qam.labels import Layer
from qam.metrics.suspects import folds_of, ranked
from qam.text.splitting import split_document
from tests.annotation.question_helpers import TOPIC, answer_open_pages, finalized, item_at, started
from tests.helpers import SAMPLE, campaign_methods, cli, cli_json, read_csv, refused, window, write_json

MARKUP = """<img src=x onerror="document.title='run'">"""
SCHEME = '[[labels]]\nname = "Figure"\n\n[[labels]]\nname = "Quote"\n'
TOWNS = ("Alder", "Birch", "Cedar", "Dover", "Elm", "Fern", "Gorse", "Holly", "Ivy", "Juniper", "Kelp", "Larch")


def essay(town):
    return split_document(
        town,
        TOPIC,
        f"Cars should be banned in {town}. A survey in {town} measured 31 percent less smog in 2019. "
        f'"I love the quiet streets of {town}", said the mayor{f" of {MARKUP}" * (town == "Elm")}.',
    )


@pytest.fixture
def campaign(tmp_path):
    """Both annotators call every survey a Figure and every mayor's word a Quote, but for the mayor of Elm."""
    (tmp_path / "scheme.toml").write_text(SCHEME)
    workspace = started(tmp_path, list(map(essay, TOWNS)), scheme=tmp_path / "scheme.toml")
    usual = {(None, 0): "Support", (0, 1): "Figure", (0, 2): "Quote"}
    marks = {(town, *place): label for town in TOWNS for place, label in usual.items()} | {("Elm", 0, 2): "Figure"}
    for person in 2 * ("ana", "ben"):
        answer_open_pages(workspace, person, marks)
    return workspace


def test_no_label_is_judged_from_its_document_or_from_a_copy_of_its_sentence(tmp_path):
    windows = [
        window(f"d{n}", ["A claim.", f"Evidence {n % 12}.", f"More {n}."], [(0, 1, "1", "Case"), (0, 2, "1", "Expert")])
        for n in range(30)
    ]
    decisions = decisions_in({"dev": load_split(write_json(tmp_path / "dev.json", windows))}, Layer.TYPE)
    folds = folds_of(decisions, seed=0)
    assert sorted(number for fold in folds for number in fold.judged) == list(range(60))
    for fold in folds:
        learned, judged = ([decisions[number] for number in numbers] for numbers in fold)
        assert {d.document.id for d in learned}.isdisjoint(d.document.id for d in judged)
        assert {d.sentence for d in learned}.isdisjoint(d.sentence for d in judged)


def test_too_few_labels_and_wrong_options_are_refused_before_a_model_loads(tmp_path, campaign):
    few = write_json(tmp_path / "few.json", [window()])
    assert "too few type labels to judge: 1 Case, in 1 document(s)" in refused("audit", few)
    assert "too few settled stance labels to judge: 12 Support" in refused("audit", campaign, "--layer", "stance")
    assert "no workspace" in refused("audit", SAMPLE / "qam", "--refer")
    assert "at least one" in refused("audit", SAMPLE / "qam", "--top", 0)


@pytest.mark.slow
def test_a_label_on_which_both_were_wrong_goes_to_the_adjudicator_unchanged(tmp_path, campaign, browser):
    before, page = finalized(campaign), tmp_path / "audit.html"
    assert "audit" not in campaign_methods(campaign)
    in_corpus = qam.audit(tmp_path / "final", top=1)["suspects"]

    report = cli_json("audit", campaign, "--top", 1, "--refer", "--html", page)
    (suspect,) = report["suspects"]
    assert (suspect["item"], suspect["doc_id"]) == (item_at(campaign, "Elm", 0, 2), "Elm")
    assert (suspect["label"], suspect["suggested"], report["referred"]) == ("Figure", "Quote", 1)
    assert [found["sentence"] for found in in_corpus] == [suspect["sentence"]]
    again = cli("audit", campaign, "--top", 1, "--refer").stdout
    assert "Referred 0 new" in again

    sent = qam.push(campaign, sheets=tmp_path / "sheets", format="csv")
    assert {name: its["open"] for name, its in sent.items()} == {"ana": 0, "ben": 0, "eva": 1}
    (asked,) = (row for row in read_csv(tmp_path / "sheets" / "eva.evidence.csv") if row["id"] == suspect["item"])
    assert "Quote" not in str(asked)
    qam.rule(campaign, suspect["item"], "Quote")
    after = finalized(campaign)
    assert [town for town in TOWNS if after[town] != before[town]] == ["Elm"]
    assert after["Elm"].argument == Argument({0: qam.Stance.SUPPORT}, {(0, 1): "Figure", (0, 2): "Quote"})
    assert "audit" in campaign_methods(campaign)

    shown = browser.new_page()
    shown.goto(page.as_uri())
    assert MARKUP in shown.locator("mark").inner_text()
    assert shown.locator("img").count() == 0
    assert shown.locator(".warning").inner_text().startswith("Only 24 settled type labels can be judged.")
    for text in (shown.locator("main").inner_text(), again):
        assert "The rank says where to look first" in text
        assert "chance" not in text and f"{suspect['score']:.2f}" not in text


@pytest.mark.slow
def test_most_of_the_top_tenth_are_the_changed_types_of_qam_dev(data):
    from qam.models.label_checking import doubts, read_inputs

    decisions = decisions_in({"dev": load_split(data / "qam" / "dev.json")}, Layer.TYPE)
    noisy, changed = with_a_tenth_changed(decisions, seed=0)
    ranking = ranked(doubts(noisy, read_inputs(noisy, Layer.TYPE), folds_of(noisy, seed=0)))
    assert len({doubt.decision.subject for doubt in ranking}) == len(ranking)
    assert sum(doubt.decision.items in changed for doubt in ranking[: len(changed)]) >= 0.55 * len(changed)
