"""A model in a campaign: as a rater beside the people, as the second reader, and choosing documents."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest

import qam
from benchmarks.scripted import answer_open_pages
from qam import Argument, Stance
from qam.annotation.campaign import open_campaign
from qam.annotation.studio.client import Client
from qam.models.llm import server
from qam.text.splitting import split_document
from tests.helpers import SAMPLE, campaign_methods, cli, cli_json, fill, read_csv, refused, wait_for
from tests.language_server import by_key_words, completion, error, schema_of

TOPIC = "Should we ban cars?"
TEAM = ["ana", "ben", "cho"]


def text(number):
    """The mock finds sentences 0, 3 and 4, wrongly takes 4 for a claim, and misses the claim 5."""
    sentences = ("We should act", "A study backs it", "It rained", "That must never be", "It should rain", "Cars stink")
    document = split_document(f"d{number}", TOPIC, " ".join(f"{its} in town {number}." for its in sentences))
    return replace(
        document, argument=Argument({0: Stance.SUPPORT, 3: Stance.AGAINST, 5: Stance.SUPPORT}, {(0, 1): "Research"})
    )


TRUTH = {document.id: document for document in map(text, range(40))}


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    qam.write_documents("corpus/documents.jsonl", [replace(its, argument=None) for its in TRUTH.values()])


def init(*options, annotators=TEAM, corpus="corpus"):
    return cli_json("annotate", "init", corpus, "--annotators", ",".join(annotators), "--adjudicator", "eva", *options)


def true_label(row):
    argument, number = TRUTH[row["document"]].argument, int(row["number"])
    return (
        argument.links.get((int(row["claim_number"]), number)) if row.get("claim") else argument.claims.get(number)
    ) or "No"


def work_in_sheets(tmp_path, label_of=true_label):
    while True:
        qam.push("qam-workspace", sheets="sheets", format="csv")
        status = qam.campaign_status("qam-workspace")
        if not status["waiting"] + status["disputed"]:
            return status
        for path in (tmp_path / "sheets").glob("*.csv"):
            answer = true_label if path.name.startswith("eva") else label_of
            fill(path, lambda row, answer=answer: answer(row) if row["id"] and row["number"] else None)
        qam.pull("qam-workspace", sheets="sheets")


def gold():
    qam.finalize("qam-workspace", "gold", force=True)
    return {document.id: document for document in qam.read_documents("gold")}


def sheets_as_text(tmp_path):
    rows = (row for path in sorted((tmp_path / "sheets").glob("*.csv")) for row in read_csv(path))
    return [{name: cell for name, cell in row.items() if name != "edition"} for row in rows]


def test_a_rater_changes_no_sheet_no_gold_and_no_figure_of_the_peoples(llm, tmp_path):
    init()
    status = work_in_sheets(tmp_path)
    before = cli_json("iaa"), gold(), sheets_as_text(tmp_path), campaign_methods("qam-workspace")
    assert cli_json("annotate", "model", "llm:mock", "--dry-run")["requests"] == status["pages"] == 160
    assert cli_json("annotate", "model", "llm:mock", "--name", "bot") == {"name": "bot", "answered": 160, "failed": 0}
    after = work_in_sheets(tmp_path)
    assert (after.pop("models")["bot"]["pages_done"], after) == (160, status)
    report = cli_json("iaa", "--html", "page.html")
    layers = report.pop("models")["bot"]["layers"]
    assert (report, gold(), sheets_as_text(tmp_path), campaign_methods("qam-workspace")) == before

    assert [layers[name]["cohen_kappa"]["value"] for name in ("claim", "stance", "link")] == pytest.approx(
        [1 / 3, 1, 1]
    )
    claim, link = (layers[name]["alt_test"] for name in ("claim", "link"))
    assert (claim["passes"], claim["advantage"], layers["stance"]["alt_test"]["passes"]) == (False, 0.5, True)
    assert (link["passes"], link["advantage"]) == (True, 1)
    page = (tmp_path / "page.html").read_text()
    assert "bot has not shown that it could stand in for a person at finding claims" in page
    assert "the language model mock-2 (asked on 20" in page
    assert "Mark each claim as for or against the topic." in page

    assert cli_json("annotate", "model", "llm:mock", "--name", "BOT")["answered"] == 0
    assert len(llm.requests) == 160
    assert "stands for another model" in refused("annotate", "model", "llm:other", "--name", "bot")
    assert "cannot name a model" in refused("annotate", "model", "llm:mock", "--name", "Ana")
    assert "cannot take over" in refused("annotate", "reassign", "--from", "ana", "--to", "bot")


def test_a_model_that_says_no_to_everything_fails(llm, tmp_path):
    init(annotators=TEAM[:2])
    work_in_sheets(tmp_path)
    llm.answer = lambda request: completion(json.dumps(dict.fromkeys(schema_of(request)["properties"], "No")))
    qam.annotate_with_model("qam-workspace", "llm:mock")
    model = cli_json("iaa")["models"]["llm:mock"]
    assert [its["alt_test"]["passes"] for its in (model, model["layers"]["claim"], model["layers"]["link"])] == [
        False
    ] * 3


def test_a_second_reader_takes_a_campaign_from_init_to_release_in_sheets(llm, tmp_path):
    pages = init("--second-reader", "llm:mock", "--overlap", 0.25)["pages"]
    assert (sum(pages.values()), max(pages.values()) - min(pages.values())) == (50, 1)
    qam.push("qam-workspace", sheets="sheets", format="csv")
    assert {row["label"] for row in sheets_as_text(tmp_path)} == {""}
    status = work_in_sheets(tmp_path)
    assert {name: its.argument for name, its in gold().items()} == {name: its.argument for name, its in TRUTH.items()}
    assert (status["people"]["eva"]["done"], list(status["people"])) == (60, [*TEAM, "eva"])
    assert {row["answers"] for row in read_csv(tmp_path / "sheets" / "eva.claims.csv")} == {"", "No | Support"}
    assert "mock" not in json.dumps([sheets_as_text(tmp_path), list(map(str, (tmp_path / "sheets").rglob("*")))])

    report = cli_json("iaa")
    assert (report["items"], report["annotators"], report["cohen_kappa"]["value"]) == (60, TEAM, 1)
    assert report["models"]["llm:mock"]["second_reading"]["claims"]["missed"]["value"] == 0
    cli("split", "gold", "-o", "split")
    assert cli("release", "split", "-w", "qam-workspace", "-o", "release").exit_code == 0
    card = (tmp_path / "release" / "README.md").read_text()
    assert "In 30 of the 40 documents, one of the two readers was the language model mock-2" in card
    assert "`campaign, with a model`" in card
    assert {row["annotator"] for row in read_csv(tmp_path / "release" / "ratings.csv")} == {
        f"annotator-{n}" for n in (1, 2, 3)
    }
    assert cli_json("iaa", "release")["layers"]["link"]["cohen_kappa"] == report["layers"]["link"]["cohen_kappa"]
    cli("release", "split", "-o", "bare")
    assert "In 30 document(s) of the campaign" in (tmp_path / "bare" / "README.md").read_text()


def test_the_overlap_tells_what_the_cheaper_way_misses(llm, tmp_path):
    """Ana misses the claim that the model misses too. Ben finds it."""
    init("--second-reader", "llm:mock", "--overlap", 0.5, "--ask", "claims", annotators=TEAM[:2])
    work_in_sheets(tmp_path, lambda row: "No" if (row["person"], row["number"]) == ("ana", "5") else true_label(row))
    estimate = cli_json("iaa")["models"]["llm:mock"]["second_reading"]["claims"]
    assert (estimate["documents"], estimate["marks"], estimate["missed"]["value"]) == (20, 60, pytest.approx(1 / 6))
    assert Counter(len(its.argument.claims) for its in gold().values()) == {3: 30, 2: 10}
    assert "would have missed or mislabelled 16.7% (95% CI" in campaign_methods("qam-workspace")


def test_a_page_that_the_model_cannot_answer_goes_to_a_second_person(llm, tmp_path):
    llm.answer = lambda request: (
        completion("?") if "town 7." in request["messages"][-1]["content"] else by_key_words(request)
    )
    init("--second-reader", "llm:mock", "--overlap", 0)
    work_in_sheets(tmp_path)
    with open_campaign("qam-workspace") as campaign:
        by_people = {page.doc_id for page in campaign.pages.values() if set(campaign.raters[page.id]) < set(TEAM)}
        assert {len(names) for names in campaign.raters.values()} == {2}
    assert (by_people, gold()["d7"].argument) == ({"d7"}, TRUTH["d7"].argument)
    assert "4 pages first meant for a model went to a second person instead." in campaign_methods("qam-workspace")


def test_beside_one_annotator_the_adjudicator_sees_what_the_model_cannot(llm, tmp_path):
    assert "give --overlap 0" in refused(
        *("annotate", "init", "corpus", "--annotators", "ana", "--adjudicator", "eva", "--second-reader", "llm:mock")
    )
    llm.answer = lambda request: (
        completion("?") if "town 7." in request["messages"][-1]["content"] else by_key_words(request)
    )
    init("--second-reader", "llm:mock", "--overlap", 0, "--ask", "claims", annotators=["ana"])
    assert work_in_sheets(tmp_path)["people"]["eva"]["done"] == 39 * 2 + 6
    assert "agreement was not measured" in campaign_methods("qam-workspace")


@pytest.mark.parametrize("command", [("reassign", "--from", "llm:mock", "--to", "cho"), ("redo", "llm:mock")])
def test_a_server_that_is_down_holds_nobody_up_and_people_can_take_over(llm, tmp_path, monkeypatch, command):
    monkeypatch.setattr(server, "_RETRIES", 0)
    init("--second-reader", "llm:mock")
    llm.answer = lambda request: error(503, "Down")
    assert "The people's work was sent" in refused("annotate", "push", "--sheets", "sheets", "--format", "csv")
    assert len(list((tmp_path / "sheets").glob("*.claims.csv"))) == 3
    assert any("wait for the model" in step for step in qam.campaign_status("qam-workspace")["next"])
    assert sum(cli_json("annotate", *command).values()) == 34 * 6
    work_in_sheets(tmp_path)
    assert (cli_json("iaa")["items"], gold()["d0"].argument) == (240, TRUTH["d0"].argument)
    assert "one of the two readers" not in campaign_methods("qam-workspace")


def test_a_workspace_that_is_passed_on_names_no_server_and_no_key(llm, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-invented")
    examples = shutil.copy(SAMPLE / "qam" / "dev.json", tmp_path)
    init("--second-reader", "llm:mock", "--llm-url", llm.url, "--examples", examples, "--pilot", 6)
    (tmp_path / "dev.json").unlink()
    qam.push("qam-workspace", sheets="sheets")
    assert [len(request["messages"]) for request in llm.requests] == [8]
    stored = (tmp_path / "qam-workspace" / "workspace.sqlite").read_bytes()
    assert not any(secret in stored for secret in (b"127.0.0.1", b"sk-invented", bytes(tmp_path)))
    qam.grow_campaign("qam-workspace")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "a colleague's"))
    assert "needs a server" in refused("annotate", "push", "--sheets", "sheets")
    assert len(llm.requests) == 1


def test_the_overlap_keeps_its_share_as_the_campaign_grows(llm):
    init("--second-reader", "llm:mock", "--overlap", 0.2, "--pilot", 6)
    for sentences in range(12, 241, 6):
        qam.grow_campaign("qam-workspace", up_to=sentences)
    with open_campaign("qam-workspace") as campaign:
        assert len(campaign.shared_with_model) == 39 - 8


def test_a_typing_campaign_takes_a_second_reader(llm, tmp_path):
    qam.build_from_iam(SAMPLE / "iam", "linked")
    init("--second-reader", "llm:mock", "-w", "typing", corpus="linked")
    for _ in range(2):
        qam.push("typing", sheets="sheets", format="csv")
        for path in (tmp_path / "sheets").glob("*.csv"):
            fill(path, "Case")
        qam.pull("typing", sheets="sheets")
    manifest = qam.finalize("typing", "typed")
    assert manifest["adjudicated"] > manifest["agreed"] > 0
    assert "one of the two readers was the language model" in campaign_methods("typing")


def test_the_richest_documents_come_first_and_stay_out_of_test(llm, tmp_path):
    poor = [
        split_document(f"p{n}", TOPIC, f"It rained {n} times. It snowed {n} times. We should go {n} times.")
        for n in range(20)
    ]
    qam.write_documents("poor/documents.jsonl", poor)
    init("--pilot", 15, "--ask", "claims", corpus="poor")
    assert "--by claims --up-to N" in refused("annotate", "grow", "--by", "claims")
    assert (
        cli_json("annotate", "grow", "corpus", "--up-to", 132, "--by", "claims", "--model", "llm:mock")["added"] == 120
    )
    work_in_sheets(tmp_path, lambda row: "No")
    qam.finalize("qam-workspace", "gold", partial=True)
    chosen = {its.id for its in qam.read_documents("gold") if its.metadata.get("chosen_by_model")}
    assert (len(chosen), chosen < TRUTH.keys()) == (20, True)
    assert "20 documents were chosen for annotation because a model" in campaign_methods("qam-workspace")

    cli("release", "gold", "-o", "release", "--keep-ids")
    assert "20 document(s) were annotated because a model" in (tmp_path / "release" / "README.md").read_text()
    for seed in range(6):
        qam.split_corpus("release" if seed % 2 else "gold", "split", ratio=(2, 1, 2), seed=seed, force=True)
        test = qam.read_documents("split/test.documents.jsonl")
        assert chosen.isdisjoint(its.id for its in test)
        assert sum(its.argument is not None for its in test) == 5
    qam.write_documents("only/documents.jsonl", [its for its in qam.read_documents("gold") if its.id in chosen])
    assert "cannot be a fair test split" in refused("split", "only", "-o", "no")


@pytest.mark.slow
def test_a_trained_model_answers_every_kind_of_question(tmp_path):
    init("--second-reader", "fast", "--pilot", 6)
    assert cli_json("annotate", "grow", "--up-to", 30, "--by", "claims", "--model", "fast")["added"] == 24
    model = work_in_sheets(tmp_path)["models"]["fast"]
    assert model["pages_done"] == model["pages"] == 20

    essay = split_document(
        "e", TOPIC, "Cars should be banned. A survey of 900 towns found less smog. A ban would ruin shops."
    )
    qam.write_documents(
        "given/documents.jsonl",
        [replace(essay, argument=Argument({0: None, 2: None}, {(0, 1): None})), replace(text(0), argument=None)],
    )
    init("-w", "given-workspace", corpus="given")
    assert qam.annotate_with_model("given-workspace", "fast")["failed"] == 0
    with open_campaign("given-workspace") as campaign:
        pages = [page for page in campaign.pages.values() if page.doc_id == "e"]
        assert [campaign.model_labels["fast"][item] for page in pages for item in page.items] == [
            "Support",
            "Against",
            "Research",
        ]

    (tmp_path / "own.txt").write_text("Law\nLore")
    options = ("--annotators", "ana,ben", "--adjudicator", "eva", "--second-reader", "fast", "--scheme", "own.txt")
    assert "not trained on the labels Law, Lore" in refused("annotate", "init", "corpus", *options, "-w", "other")


def test_a_second_reader_takes_a_campaign_from_init_to_release_in_label_studio(llm, tmp_path, studio, own_server):
    truth = list(TRUTH.values())[:4]
    qam.write_documents("few/documents.jsonl", [replace(its, argument=None) for its in truth])
    init("--second-reader", "llm:mock", annotators=TEAM[:2], corpus="few")
    own_server(tmp_path / "qam-workspace")
    with qam.serve("qam-workspace", port=0) as running:
        client = Client(running.access.url, running.access.token)

        def is_done():
            status = qam.campaign_status("qam-workspace")
            for name, person in status["people"].items():
                if person["project_id"]:
                    answer_open_pages(client, "qam-workspace", name, truth, 0)
            return not status["waiting"] + status["disputed"]

        wait_for(is_done)
        assert list(qam.links("qam-workspace")) == ["ana", "ben", "eva"]
        assert "mock" not in json.dumps(
            [task.data for its in client.projects() if "eva" in its.description for task in client.tasks(its.id)]
        )
    assert [its.argument for its in gold().values()] == [its.argument for its in truth]
    qam.release("gold", "release", workspace="qam-workspace")
    assert "In 3 of the 4 documents, one of the two readers" in (tmp_path / "release" / "README.md").read_text()
