"""A model says when it does not read a text's language, and reads those that it was trained on."""

import csv
import shutil
from dataclasses import replace

import pytest

import qam
from qam import Argument, Stance
from qam.models.base.backbones import is_multilingual
from qam.models.base.loading import open_run
from qam.models.base.names import SHIPPED
from qam.models.extractor.reader import stems_of
from qam.text.languages import language_of, word_count
from qam.text.splitting import split_document
from tests.helpers import cli, cli_json, read_csv, refused, window, write_json

TOPIC = "Should we ban cars?"
ENGLISH = "Cars should be banned, because they poison the air. A study of forty towns found less smog after a ban."
TEXTS = {
    "de": "Autos sollten verboten werden, weil sie die Luft verschmutzen. Eine Studie aus vierzig Städten zeigt das.",
    "fr": "Il faut interdire les voitures, car elles polluent. Une étude menée dans quarante villes le montre.",
    "zh": "我们应该禁止汽车进入市中心。一项研究表明空气变得更干净了。",
}
NAMES = {"de": "German", "fr": "French", "zh": "Chinese"}


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts").mkdir()
    for code, text in {**TEXTS, "en": ENGLISH}.items():
        (tmp_path / "texts" / f"{code}.txt").write_text(text, encoding="utf-8")
    return tmp_path / "texts"


def annotated(path, *texts):
    documents = [split_document(str(n), TOPIC, text) for n, text in enumerate(texts)]
    qam.write_documents(path, [replace(d, argument=Argument({0: Stance.SUPPORT}, {(0, 1): "Case"})) for d in documents])
    return path


@pytest.mark.parametrize("model", SHIPPED)
def test_the_english_models_name_the_one_that_reads_other_languages(model):
    english, unknown, german = map(open_run(model).languages.why_unread, ("en", "", "de"))
    assert english == unknown == ""
    assert german == "" if model == "multilingual" else german.endswith("use --model multilingual.")


@pytest.mark.slow
def test_the_multilingual_model_finds_claims_and_sides_and_can_be_adapted(tmp_path):
    asked = {
        "Sollten wir Autos in der Innenstadt verbieten?": (
            "Autos verpesten die Luft in der Innenstadt und machen die Menschen krank.",
            "Ein Autoverbot würde die Geschäfte in der Innenstadt ruinieren.",
            "Meine Schwester hat gestern einen Apfelkuchen für die Nachbarn gebacken.",
        ),
        "我们应该禁止汽车进入市中心": (
            "汽车污染了市中心的空气，严重危害居民的健康。",
            "禁止汽车进入市中心会毁掉那里的商店，给居民带来很多不便。",
            "我姐姐昨天给邻居们烤了一个很大的苹果蛋糕。",
        ),
    }
    extractor = qam.Extractor.load("multilingual")
    for topic, texts in asked.items():
        found = list(extractor.extract_many(texts, topic=topic))
        assert [its.side for its in found] == ["Support", "Against", "Neither"]
        assert [[claim.stance for claim in its.claims] for its in found] == [["Support"], ["Against"], []]
    towns = ("Bonn", "Kiel", "Ulm", "Jena")
    own = annotated(
        tmp_path / "de.jsonl", *(f"{t} sollte Autos verbieten. In {t} ist die Luft schlecht." for t in towns)
    )
    qam.train("extractor", tmp_path / "run", train=own, start_from="multilingual", folds=2)
    french = qam.Extractor.load(tmp_path / "run").extract(TEXTS["fr"], topic="Il faut interdire les voitures")
    assert (french.unread, french.side) == ("", "Support")


def test_texts_without_spaces_share_words_and_have_a_length():
    assert stems_of("禁止汽车") & stems_of("汽车很吵, really") == {"汽车"}
    assert [word_count(text) for text in ("two words", "禁止汽车 now")] == [2, 3]


@pytest.mark.parametrize("code", TEXTS)
def test_one_text_in_another_language_is_not_called_empty(tmp_path, texts, tiny_extractor, code):
    command = "extract", texts / f"{code}.txt", "--topic", TOPIC, "--model", tiny_extractor, "--threshold", 0
    shown = cli(*command).stdout
    assert f"does not read this language: the text is in {NAMES[code]}, and it reads English" in shown
    assert "none found" not in shown
    result = cli_json(*command)
    assert (result["language"], result["claims"], result["quadruplets"]) == (code, [], [])
    assert result["unread"] in shown


def test_python_is_told_too(tiny_extractor, caplog):
    extractor = qam.Extractor.load(tiny_extractor)
    german, english, again = extractor.extract_many([TEXTS["de"], ENGLISH, TEXTS["de"]], topic=TOPIC, threshold=0)
    assert (german, german.claims, english.language, english.unread) == (again, (), "en", "")
    assert english.claims and caplog.text.count("German") == 1
    assert german.unread in german._repr_html_()
    assert german.to_pandas(sentences=True)["is_claim"].isna().all()
    extractor.extract(ENGLISH, topic="Sollen wir Autos in der Innenstadt verbieten?")
    assert "Give it in English" in caplog.text


def test_the_tables_say_which_texts_were_not_read(tmp_path, texts, tiny_extractor):
    command = "extract", texts, "--topic", TOPIC, "--model", tiny_extractor, "--threshold", 0, "-o", tmp_path / "out"
    result = cli(*command)
    assert "0 none found, 0 with an error, 3 that the model could not read" in result.stdout
    assert "use --model multilingual" in result.stderr
    counts = cli_json(*command, "--html", tmp_path / "study.html")
    assert (counts["ok"], counts["not_read"], counts["resumed"]) == (1, 3, 4)
    for row in read_csv(tmp_path / "out" / "documents.csv"):
        assert row["id"] == f"{row['language']}.txt"
        if row["language"] != "en":
            assert (row["status"], row["claims"], NAMES[row["language"]] in row["error"]) == ("not read", "", True)
    assert {row["id"] for row in read_csv(tmp_path / "out" / "claims.csv")} == {"en.txt"}
    (texts / "en.txt").unlink()
    assert cli_json(*command, "--force")["not_read"] == 3
    assert "--model multilingual" in refused("study", tmp_path / "out")


def test_predict_gives_no_labels_for_them_and_says_so(tmp_path, texts, tiny_extractor):
    qam.import_documents(texts, tmp_path / "corpus", topic=TOPIC)
    options = "--model", tiny_extractor, "-o", tmp_path / "found.jsonl"
    assert "No document was read" in refused("predict", annotated(tmp_path / "de.jsonl", TEXTS["de"]), *options)
    windows = write_json(tmp_path / "windows.json", [window("1"), window("2", (*TEXTS["fr"].split(". "), "Fin."))])
    assert "article 2: The model does not read this language" in refused("predict", windows, *options)
    result = cli("predict", tmp_path / "corpus", *options)
    assert "Not read: 3" in result.stdout and "German" in result.stderr
    assert [d.id for d in qam.read_documents(tmp_path / "found.jsonl") if d.argument is not None] == ["en.txt"]


def test_a_model_reads_what_it_was_trained_or_adapted_on(tmp_path, tiny_extractor, tiny_encoder, recipe):
    def reads(run):
        found = qam.Extractor.load(run).extract_many([*TEXTS.values(), ENGLISH], topic=TOPIC, threshold=0)
        return {extraction.language for extraction in found if not extraction.unread}

    cities = ("北京", "上海", "广州", "南京")
    chinese = annotated(
        tmp_path / "zh.jsonl", *(f"{c}应该禁止汽车进入。研究表明{c}的空气变得更干净了。" for c in cities)
    )
    qam.train("extractor", tmp_path / "zh", train=chinese, recipe=recipe(backbone=tiny_encoder, steps=1))
    assert reads(tmp_path / "zh") == {"zh"}
    qam.train("extractor", tmp_path / "both", train=chinese, start_from=tiny_extractor, folds=2)
    assert reads(tmp_path / "both") == {"zh", "en"}
    write_json(tmp_path / "both" / "languages.json", {"trained_on": ["en"], "multilingual": True})
    assert reads(tmp_path / "both") == {*TEXTS, "en"}
    write_json(tmp_path / "both" / "languages.json", ["en"])
    assert "names no languages" in refused("predict", chinese, "--model", tmp_path / "both", "-o", tmp_path / "p")


def test_a_multilingual_backbone_is_known_by_its_words(tiny_encoder, tiny_t5, tiny_deberta):
    assert is_multilingual("google-bert/bert-base-multilingual-cased")
    assert not any(map(is_multilingual, (tiny_encoder, tiny_t5, tiny_deberta)))


def test_a_run_that_records_no_languages_reads_any_and_warns(tmp_path, tiny_extractor, caplog):
    run = shutil.copytree(tiny_extractor, tmp_path / "run", ignore=shutil.ignore_patterns("languages.json"))
    extractor = qam.Extractor.load(run)
    assert extractor.extract(ENGLISH, topic=TOPIC, threshold=0).claims and not caplog.records
    assert extractor.extract(TEXTS["de"], topic=TOPIC, threshold=0).claims
    assert "Unless they include German" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        *("Yes, please", "I oppose this.", "No", "NO NO NO", "Status quo", "De facto ban", "N/A", "12 345", "👍", ""),
        *("Not in Los Angeles!", "https://example.org/kein/auto/in/der/stadt", "Agreed. José García"),
        "As Kant wrote, “Habe Mut, dich deines eigenen Verstandes zu bedienen”, and that is what voters should do.",
    ],
)
def test_short_english_is_not_taken_for_another_language(text):
    assert language_of(text, ["en"]) in ("en", "")


def test_real_short_texts_are_told_apart(data):
    if not (data / "comments").exists():
        pytest.skip("needs the comments and the Chinese stance data")
    comments = [row["text"] for path in (data / "comments").glob("*.csv") for row in read_csv(path)]
    assert len(comments) > 250
    assert {language_of(text, ["en"]) for text in comments} == {"en", ""}
    with (data / "chinese" / "stance.txt").open(encoding="utf-8") as file:
        chinese = [row[1] for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][:300]
    assert sum(language_of(text, ["en"]) == "zh" for text in chinese) >= 297
