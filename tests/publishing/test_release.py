import csv
import json
import shutil
import subprocess
from dataclasses import replace

import pytest

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from qam.publishing.offsets import sha256
from qam.resources import resource
from tests.annotation.question_helpers import answer_open_pages, document, started
from tests.helpers import SAMPLE, cli, cli_json, read_csv, refused, window, write_json
from tests.publishing.helpers import NOTE, annotated, card, corpus_of, everything_in, files_of, loaded, rows_of

MARKUP = "<b>Bans</b> | *now* [x](y) `z` &amp; $1$ ~~no~~\n---\n# license: mit"


def test_datasets_reads_columns_that_the_first_split_leaves_empty(tmp_path):
    train = [annotated("4_11", {}, {}, metadata={"year": None, "kind": 3, "day": ""}), document("41_1", 2)]
    metadata = {"year": 2020, "kind": "essay", "day": "2021-03-04", "tags": ["a"], "share": 0.5, "ok": True}
    metadata |= {"sent": "2021-03-04T11:00:00+01:00"}
    dev = [annotated("2021", {0: None}, {(0, 1): None}, metadata={"share": 1})]
    test = [annotated("007", {0: qam.Stance.AGAINST}, {(0, 2): "Case"}, metadata=metadata)]
    corpus = corpus_of(tmp_path, train=train, dev=dev, test=test)
    (corpus / "dev.documents.jsonl").write_text(
        (corpus / "dev.documents.jsonl").read_text().replace('"share": 1', '"share": 1, "year": NaN')
    )
    for without_text in (False, True):
        qam.release(corpus, tmp_path / str(without_text), metadata=list(metadata), without_text=without_text)
        splits = loaded(tmp_path / str(without_text), tmp_path)
        assert {name: [row["doc_id"] for row in rows] for name, rows in splits.items()} == {
            "train": ["4_11", "41_1"],
            "dev": ["2021"],
            "test": ["007"],
        }
        assert [(row["annotated"], row["claims"]) for row in splits["train"]] == [(True, []), (False, [])]
        link = {"claim": 0, "evidence": 1, "stance": None, "type": None, "score": None}
        assert splits["dev"][0]["quadruplets"] == [link]
        (row,) = splits["test"]
        assert row["quadruplets"] == [link | {"evidence": 2, "stance": "Against", "type": "Case"}]
        assert row["metadata"] == metadata | {"tags": '["a"]'}
        assert splits["train"][0]["metadata"] == dict.fromkeys(metadata) | {"kind": "3", "day": ""}
        assert row["offsets"][1] == {"start": test[0].sentences[1].start, "end": test[0].sentences[1].end}
        assert (row.get("text"), row.get("sha256")) == [(test[0].text, None), (None, sha256(test[0].text))][
            without_text
        ]


def test_datasets_reads_windows(tmp_path):
    write_json(tmp_path / "corpus" / "train.json", [window("4_11", labels=[]), window(labels=[(0, 1, None, None)])])
    write_json(tmp_path / "corpus" / "test.json", [window("41_1")])
    for without_text in (False, True):
        qam.release(tmp_path / "corpus", tmp_path / str(without_text), without_text=without_text)
        (row,) = loaded(tmp_path / str(without_text), tmp_path)["test"]
        assert (row["doc_id"], row["quadruplets"]) == (
            "41_1",
            [{"claim": 0, "evidence": 1, "stance": "Support", "type": "Case"}],
        )
        assert row["sha256"][0] == sha256("A claim.") if without_text else row["sentences"][0] == "A claim."


@pytest.mark.parametrize(("campaign", "corpus"), [("typed", "split"), ("asked", "final")])
def test_a_release_is_a_corpus_and_always_the_same_bytes(request, tmp_path, campaign, corpus, caplog):
    folder = request.getfixturevalue(campaign)
    release = folder / "release"
    assert qam.corpus_stats(release) == qam.corpus_stats(folder / corpus)
    assert qam.validate_corpus(release)["errors"] == []
    checked = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=release, capture_output=True, text=True, check=True)
    assert {line[:-4] for line in checked.stdout.splitlines()} == files_of(release).keys() - {"README.md", "SHA256SUMS"}
    moved = shutil.copytree(folder, tmp_path / "moved")
    qam.release(moved / corpus, tmp_path / "again", workspace=moved / "workspace")
    assert files_of(tmp_path / "again") == files_of(release)
    assert "does not match" not in caplog.text


def without_names(report):
    """Every figure, with those of pairs and people in an order that their names do not set."""
    named = {
        "annotators": len(report["annotators"]),
        "pairs": sorted((p["items"], p["observed_agreement"], round(p["kappa"] or 0, 12)) for p in report["pairs"]),
        "per_annotator": sorted(map(json.dumps, report["per_annotator"].values())),
        "layers": {name: without_names(layer) for name, layer in report.get("layers", {}).items()},
        "pilot": report.get("pilot") and without_names(report["pilot"]),
        "differences": sorted(json.dumps(entry | {"document": None}) for entry in report.get("differences", ())),
        "read_as": None,
    }
    return report | named


@pytest.mark.parametrize("campaign", ["typed", "asked"])
def test_the_ratings_give_the_campaigns_figures_again(request, campaign):
    folder = request.getfixturevalue(campaign)
    report = qam.agreement(folder / "workspace")
    assert 0 < report["cohen_kappa"]["value"] < 1
    assert without_names(cli_json("iaa", folder / "release" / "ratings.csv")) == without_names(report)
    assert without_names(qam.agreement(folder / "release")) == without_names(report)


def test_each_rating_finds_its_sentence(typed, asked):
    sentences = {(d.id, sha256(s.plain)) for d in qam.read_documents(typed / "release") for s in d.sentences}
    assert {(r["document"], r["sentence_sha256"]) for r in read_csv(typed / "release" / "ratings.csv")} <= sentences
    links = {(d.id, *link) for d in qam.read_documents(asked / "release") for link in d.argument.links}
    rows = [row for row in read_csv(asked / "release" / "ratings.csv") if row["layer"] == "link"]
    assert links < {(row["document"], int(row["claim_number"]), int(row["number"])) for row in rows}


@pytest.mark.parametrize("campaign", ["typed", "asked"])
def test_nobody_is_named(request, campaign):
    folder = request.getfixturevalue(campaign)
    published = everything_in(folder / "release").lower()
    with open_campaign(folder / "workspace") as stored:
        private = ["zofia", "kowal", "quentin", "bartek", "uni.example", "/home", NOTE, str(folder), stored.id]
        # Their ids are hashes of a path with a name in it.
        private += stored.pages if campaign == "asked" else ()
    assert [word for word in private if word.lower() in published] == []


def test_the_names_leave_no_trace(tmp_path):
    """The same work under names in the opposite order, answered in the opposite order, gives the same bytes."""
    work = [{("a", None, 0): "Support"}, {("a", None, 1): "Against"}]
    for folder, people in ((tmp_path / "one", {"ana": 0, "zoe": 1}), (tmp_path / "other", {"bo": 1, "cy": 0})):
        workspace = started(folder, [document("a", 3)], list(people))
        for person, number in people.items():
            answer_open_pages(workspace, person, work[number])
        answer_open_pages(workspace, "eva", {})
        qam.finalize(workspace, folder / "final")
        qam.release(folder / "final", folder / "release", workspace=workspace)
    assert files_of(tmp_path / "one" / "release") == files_of(tmp_path / "other" / "release")


def test_every_version_of_the_guidelines_is_there(asked):
    guidelines = {name: text.decode() for name, text in files_of(asked / "release" / "guidelines").items()}
    shipped = {path.name: path.read_text() for path in resource("guidelines").iterdir()}
    assert guidelines.pop("claims.md") == "Mark claims. Ask [name] ([e-mail address]), or see [path].\n"
    assert guidelines == {"claims.v1.md": shipped.pop("claims.md"), **shipped}
    _, page = card(asked / "release")
    assert len([link for link in page.xpath("//a/@href") if (asked / "release" / link).is_file()]) == 4


def test_the_card_states_the_facts(asked, typed):
    front_matter, page = card(asked / "release")
    rows, text = rows_of(page), " ".join(page.text_content().split())
    layers, status = qam.agreement(asked / "workspace")["layers"], qam.campaign_status(asked / "workspace")
    kappa = layers["link"]["cohen_kappa"]
    assert rows["Cohen's kappa"][2] == "{:.3f} ({:.3f} to {:.3f})".format(kappa["value"], *kappa["interval"])
    ruled = status["questions"]["claims"]["adjudicated"]
    assert rows["Is it a claim, and on which side?"][::2] == ["64", f"{ruled} ({ruled / 64:.1%})"]
    stances = [stance for d in qam.read_documents(asked / "final") for stance in d.argument.claims.values()]
    assert rows["Claims"] == [str(len(stances))]
    for name in ("Support", "Against"):
        count = stances.count(qam.Stance(name))
        assert rows[name] == [f"{count} ({count / len(stances):.1%})"]
    assert "Its reach was 3 sentences" in text
    assert all(
        f"TO BE FILLED IN: {gap}" in text for gap in ("the licence", "who they were", "the consent", "where the")
    )
    assert "license" not in front_matter
    assert "IAM" not in text
    of_iam = card(typed / "release")[1].text_content()
    assert ("IAM corpus of Cheng et al." in of_iam, "QuadTAG" in everything_in(typed / "release")) == (True, False)


def test_qam_is_credited_and_its_leaks_are_told(data, tmp_path, caplog):
    qam.release(data / "qam", tmp_path / "release")
    _, page = card(tmp_path / "release")
    assert rows_of(page)["Links"][0] == "938"
    assert {"https://github.com/guojiapub/QuadTAG", "https://github.com/LiyingCheng95/IAM"} <= {
        *page.xpath("//a/@href")
    }
    assert "1 document(s) are in both dev and test" in page.text_content()
    assert "117_1 is in both dev and test" in caplog.text


def test_users_text_stays_text(tmp_path):
    label = "<i>*Odd*</i> [type]"
    marked = annotated("a", {0: None}, {(0, 1): label}, topic=MARKUP, metadata={MARKUP: "x"})
    corpus = corpus_of(tmp_path, documents=[marked])
    write_json(corpus / "scheme.json", {"labels": [{"name": label, "description": MARKUP}, "Plain"]})
    qam.release(corpus, tmp_path / "release", metadata=[MARKUP])
    _, page = card(tmp_path / "release")
    on_one_line = " ".join(MARKUP.split())
    assert (rows_of(page)[label], rows_of(page)[on_one_line]) == (["1 (100.0%)"], [])
    assert page.text_content().count(on_one_line) == 3
    assert not page.xpath("//b | //i | //s | //hr")
    assert loaded(tmp_path / "release", tmp_path)["train"][0]["metadata"] == {MARKUP: "x"}


def test_only_chosen_metadata_goes_in_and_nothing_private(tmp_path):
    ids = ["/home/jo/a.txt", "C:\\Users\\jo\\a.txt", "a.txt", "../jo/b.txt", "jo@uni.example.txt", "new//home/jo/c.txt"]
    ids += ["essays/d.txt", "https://example.org/home/news/e"]
    metadata = {
        "Source": ["By jo@uni.example.", "/home/jo/My Files/a.txt", "https://example.org/a/b?token=s3cret&page=2"],
        "contact": "desk@uni.example, and/or 3/4/2020",
        "grade": "failed",
    }
    corpus = corpus_of(tmp_path, documents=[replace(document("x", 1), id=name, metadata=metadata) for name in ids])
    result = cli("release", corpus, "-o", tmp_path / "release", "--metadata", "source, contact", "--keep", "desk@")
    assert "left out: grade" in result.stdout
    assert "'jo@uni.example'" in result.stderr
    assert "s3cret" not in result.output
    released = qam.read_documents(tmp_path / "release")
    assert [d.id for d in released] == list("12345678")
    assert released[0].metadata == {
        "Source": ["By [e-mail address].", "[path]", "https://example.org/a/b?[token]&page=2"],
        "contact": metadata["contact"],
    }
    assert not any(word in everything_in(tmp_path / "release") for word in ("grade", "failed", "jo@", "/jo"))
    assert "Did you mean 'grade'?" in refused("release", corpus, "-o", tmp_path / "other", "--metadata", "grades")
    cli("release", corpus, "-o", tmp_path / "own-ids", "--keep-ids")
    own_ids = [d.id for d in qam.read_documents(tmp_path / "own-ids")]
    assert own_ids == ["a.txt-2", "a.txt-3", "a.txt", "b.txt", ids[4], "c.txt", *ids[-2:]]


def test_an_address_in_the_text_is_reported(tmp_path, caplog):
    write_json(tmp_path / "dev.json", [window(sentences=["Write to jo@uni.example.", "Now."])])
    qam.release(tmp_path / "dev.json", tmp_path / "release")
    assert "The text of 1_1 has an e-mail address" in caplog.text


def test_a_broken_corpus_is_refused_and_a_leak_is_told(tmp_path):
    shared = ["This long sentence stands in both of the splits.", "So."]
    write_json(tmp_path / "corpus" / "train.json", [window("1", shared)])
    write_json(tmp_path / "corpus" / "test.json", [window("2", shared, [(0, 1, "1", "Rumour")])])
    assert "'Rumour' is not a label" in refused("release", tmp_path / "corpus", "-o", tmp_path / "release")
    assert not (tmp_path / "release").exists()
    write_json(tmp_path / "corpus" / "test.json", [window("2", shared)])
    assert "shares 1 sentence(s) with test" in cli("release", tmp_path / "corpus", "-o", tmp_path / "release").stderr
    assert "1 document(s) of train share 1 sentence(s) with test" in card(tmp_path / "release")[1].text_content()


def test_a_workspace_that_is_not_the_corpuss_is_told(asked, typed, tmp_path):
    def told(corpus, workspace):
        result = cli(
            "release", corpus, *(["-w", workspace] if workspace else []), "-o", tmp_path / "release", "--force"
        )
        return result.stderr, (tmp_path / "release" / "README.md").read_text()

    assert "name the workspace with -w" in told(asked / "final", None)[0]
    moved_on = shutil.copytree(typed / "workspace", tmp_path / "moved-on")
    qam.rule(moved_on, read_csv(typed / "release" / "ratings.csv")[0]["item"], "Others")
    assert all("moved on" in text for text in told(typed / "final", moved_on))
    assert all("In 1 of 12 documents, the labels differ" in text for text in told(typed / "split", moved_on))
    assert "labelled more than the release holds" in told(typed / "split" / "train.json", typed / "workspace")[0]
    qam.init_campaign(typed / "built", tmp_path / "another", annotators=["a", "b"], adjudicator="c")
    assert all("another campaign" in text for text in told(typed / "final", tmp_path / "another"))
    assert "they share no document" in told(asked / "final", typed / "workspace")[0]
    assert not (tmp_path / "release" / "ratings.csv").exists()


def test_nothing_is_overwritten_unasked(tmp_path):
    corpus, release = shutil.copytree(SAMPLE / "qam", tmp_path / "corpus"), tmp_path / "release"
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "README.md").write_text("Mine")
    assert "already exists" in refused("release", corpus, "-o", tmp_path / "theirs")
    assert files_of(tmp_path / "theirs") == {"README.md": b"Mine"}
    assert "the corpus itself" in refused("release", corpus, "-o", corpus, "--force")
    assert "is not a release" in refused("release", SAMPLE / "qam", "-o", corpus, "--force")

    assert qam.release(corpus, release)["gaps"] > 5
    (release / "README.md").write_text("Filled in")
    (release / "LICENSE").write_text("Mine")
    before = files_of(release)
    assert qam.release(corpus, release)["gaps"] == 0
    assert "already exists" in refused("release", corpus, "-o", release, "--without-text")
    assert files_of(release) == before

    assert "README.new.md" in cli("release", corpus, "-o", release, "--without-text", "--force").stderr
    qam.release(corpus, tmp_path / "fresh", without_text=True)
    fresh = files_of(tmp_path / "fresh")
    assert files_of(release) == fresh | {
        "README.new.md": fresh["README.md"],
        "README.md": fresh["README.md"].split(b"\n# **")[0] + b"\nFilled in\n",
        "LICENSE": b"Mine",
    }
    qam.release(corpus, tmp_path / "fresh", force=True)
    assert "The text is not included" not in (tmp_path / "fresh" / "README.md").read_text()


def test_labels_that_look_like_formulas_come_back(tmp_path):
    write_json(tmp_path / "dev.json", [window(f"={n}", labels=[(0, 1, "1", None)]) for n in range(4)])
    scheme = write_json(tmp_path / "scheme.json", ["=SUM(A1)", "-ish, so", "None"])
    qam.init_campaign(tmp_path / "dev.json", tmp_path / "w", annotators=["a", "b"], adjudicator="c", scheme=scheme)
    for person, labels in {"a": ["=SUM(A1)", "-ish, so", "None", "None"], "b": ["=SUM(A1)", *["None"] * 3]}.items():
        with open_campaign(tmp_path / "w", writing=True) as campaign:
            campaign.store(
                [Answer(item, person, "test", label) for item, label in zip(campaign.pages, labels, strict=True)]
            )
    qam.finalize(tmp_path / "w", tmp_path / "final", partial=True)
    qam.release(tmp_path / "final", tmp_path / "release", workspace=tmp_path / "w")
    with (tmp_path / "release" / "ratings.csv").open(newline="") as file:
        assert not any(cell.startswith(("=", "-")) for row in csv.reader(file) for cell in row)
    assert without_names(qam.agreement(tmp_path / "release" / "ratings.csv")) == without_names(
        qam.agreement(tmp_path / "w")
    )


def test_the_card_says_where_each_parts_labels_came_from(tmp_path):
    workspace = started(
        tmp_path, [annotated("a", {0: "Support"}, {(0, 1): "Case"}), document("b", 3), document("c", 3)]
    )
    for person in ("ana", "ben"):
        answer_open_pages(workspace, person, {})
    qam.finalize(workspace, tmp_path / "final")
    imported, asked, changed = qam.read_documents(tmp_path / "final")
    predicted = replace(document("d", 3), argument=qam.Argument({0: None}, {}, {0: 0.9}))
    test = [asked, replace(changed, argument=imported.argument), predicted, document("e", 3)]
    corpus = corpus_of(tmp_path / "mixed", train=[imported, annotated("f", {}, {})], test=test)
    qam.release(corpus, tmp_path / "release", workspace=workspace)
    page = card(tmp_path / "release")[1]
    counts = {source: its for source, *its in (row for row in rows_of(page).values() if len(row) == 3)}
    sources = ["campaign", "campaign, changed", "model", "none"]
    assert counts.items() >= ({"imported": ["2", "0"]} | {source: ["0", "1"] for source in sources}).items()
    assert "TO BE FILLED IN: who gave the imported labels" in page.text_content()
    splits = loaded(tmp_path / "release", tmp_path)
    assert [row["labels_from"] for rows in splits.values() for row in rows] == ["imported", "imported", *sources]
