import html
import random
from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa

import qam
from qam.metrics.agreement.coefficients import COEFFICIENTS, measure_agreement
from qam.metrics.agreement.layers import Rated
from qam.metrics.agreement.ratings import Ratings
from qam.reports.agreement.page import Round, latex_table, methods_paragraph
from tests.helpers import cli, cli_json, refused, write_json


def measure(rows, labels=None, articles=None):
    """A row has a label for each annotator, or "." for none."""
    items = {str(n): {f"r{r:02}": str(x) for r, x in enumerate(row) if x != "."} for n, row in enumerate(rows)}
    used = sorted({label for given in items.values() for label in given.values()})
    return measure_agreement(Ratings(labels or used, items, articles or {}))


def from_confusion(matrix):
    return [(i, j) for i, row in enumerate(matrix) for j, count in enumerate(row) for _ in range(count)]


def noisy_rows(count, raters):
    generator = random.Random(0)
    truths = generator.choices("ABCD", [5, 3, 1, 1], k=count)
    return [
        [truth if generator.random() < 0.7 else generator.choice("ABCD") for _ in range(raters)] for truth in truths
    ]


def large_sample_interval(pair):
    return [pair["kappa"] + side * 1.959964 * pair["standard_error"] for side in (-1, 1)]


def test_reference_kappa_with_its_standard_error():
    report = measure(from_confusion([[0, 4, 1], [0, 8, 0], [0, 1, 5]]))
    (pair,) = report["pairs"]
    found = [report["cohen_kappa"]["value"], pair["kappa"], pair["standard_error"], *large_sample_interval(pair)]
    assert found == approx([0.4842, 0.4842, 0.1380, 0.2137, 0.7547], abs=1e-4)
    assert report["confusion"]["counts"] == [[0, 4, 1], [4, 16, 1], [1, 1, 10]]
    assert report["most_confused"][0] == {"labels": ["0", "1"], "count": 4}


def test_reference_ac1():
    rows = from_confusion([[13, 0, 0], [0, 20, 7], [0, 4, 56]])
    report = measure(rows)
    assert report["cohen_kappa"]["value"] == approx(0.796, abs=1e-3)
    assert [report["gwet_ac1"][key] for key in ("value", "standard_error")] == approx([0.84933, 0.04322], abs=1e-5)
    assert measure(rows, list("01234"))["gwet_ac1"]["value"] == approx(0.8728, abs=1e-4)


def test_reference_fleiss_kappa():
    table = "0,0,0,0,14 0,2,6,4,2 0,0,3,5,6 0,3,9,2,0 2,2,8,1,1 7,7,0,0,0 3,2,6,3,0 2,5,3,2,2 6,5,2,1,0 0,2,2,3,7"
    rows = [[label for label, n in enumerate(row.split(",")) for _ in range(int(n))] for row in table.split()]
    assert measure(rows)["fleiss_kappa"]["value"] == approx(0.210, abs=5e-4)


def test_reference_alpha_with_missing_labels():
    report = measure(zip("123321412...", "1233224125.3", ".3332342251.", "12332441251.", strict=True))
    assert (report["items"], report["krippendorff_alpha"]["value"]) == (11, approx(0.743, abs=5e-4))


def test_reference_values_on_real_ratings(data):
    report = cli_json("iaa", data / "ratings" / "appropriateness.csv")
    pairs = [number for pair in report["pairs"] for number in (pair["kappa"], *large_sample_interval(pair))]
    assert pairs == approx([0.4339, 0.3932, 0.4746, 0.3393, 0.3040, 0.3746, 0.4574, 0.4207, 0.4942], abs=1e-4)
    assert all(pair["interval"] == approx(large_sample_interval(pair), abs=1e-3) for pair in report["pairs"])
    assert [report[name]["value"] for name in COEFFICIENTS[:3]] == approx([0.4094, 0.3969, 0.3970], abs=1e-4)


def test_against_scikit_learn_and_statsmodels():
    rows = noisy_rows(200, 2)
    report, (first, second) = measure(rows), np.array(rows).T
    assert report["cohen_kappa"]["value"] == approx(cohen_kappa_score(first, second))
    (pair,) = report["pairs"]
    theirs = cohens_kappa(np.array(pair["confusion"]))
    assert [pair["kappa"], pair["standard_error"]] == approx([theirs.kappa, theirs.std_kappa])
    for label in "ABCD":
        assert report["labels"][label]["kappa"] == approx(cohen_kappa_score(first == label, second == label))
    rows = noisy_rows(200, 4)
    assert measure(rows)["fleiss_kappa"]["value"] == approx(fleiss_kappa([[r.count(x) for x in "ABCD"] for r in rows]))


@pytest.mark.parametrize("shares_answered", [(1, 1, 1), (0.4, 0.4, 0.4), (0.95, 0.7, 0.1)])
def test_pairs_are_pooled_with_each_pairs_own_marginals(shares_answered):
    pairs, chance = list(combinations(range(3), 2)), random.Random(1).random
    rows = [
        [x if chance() < share else "." for x, share in zip(row, shares_answered, strict=True)]
        for row in noisy_rows(200, 3)
    ]

    def pooled(chosen):
        size = observed = expected = 0
        for a, b in chosen:
            first, second = np.array([(row[a], row[b]) for row in rows if "." not in (row[a], row[b])]).T
            size += len(first)
            observed += sum(first == second)
            expected += sum(sum(first == x) * sum(second == x) for x in "ABCD") / len(first)
        return (observed - expected) / (size - expected)

    report = measure(rows)
    assert report["cohen_kappa"]["value"] == approx(pooled(pairs))
    assert report["per_annotator"]["r00"]["kappa"] == approx(pooled(pairs[:2]))
    assert measure(rows[::-1])["cohen_kappa"] == report["cohen_kappa"]


def test_the_confusion_matrix_counts_agreement_and_disagreement_alike():
    report = measure(noisy_rows(50, 4))
    counts = np.array(report["confusion"]["counts"])
    assert counts.trace() / counts.sum() == approx(report["observed_agreement"]["value"])
    assert counts.sum(1).tolist() == [3 * figure["ratings"] for figure in report["labels"].values()]


def test_intervals_widen_where_an_articles_items_err_together():
    rows = sorted(noisy_rows(600, 2), key=lambda row: row[0] == row[1])
    by_item = measure(rows)
    assert by_item["cohen_kappa"]["interval"] == approx(by_item["pairs"][0]["interval"], abs=0.01)
    by_article = measure(rows, articles={str(n): str(n // 30) for n in range(600)})
    assert np.ptp(by_article["cohen_kappa"]["interval"]) > 2 * np.ptp(by_item["cohen_kappa"]["interval"])


def test_one_label_throughout_is_undefined_with_a_reason(tmp_path):
    (tmp_path / "r.csv").write_text("item,a,b\n1,Case,Case\n2,Case,Case\n")
    report = cli_json("iaa", tmp_path / "r.csv", "--html", tmp_path / "r.html")
    assert all(report[name]["value"] is None and "one label" in report[name]["reason"] for name in COEFFICIENTS)
    assert report["observed_agreement"]["value"] == 1
    assert "undefined" in cli("iaa", tmp_path / "r.csv").stdout


WIDE = "item,ana,ben\n1,Case,Case\n2,Case,Expert\n3,Expert,Expert\n"
LONG = "item,annotator,label\n1,ana,Case\n1,ben,Case\n2,ana,Case\n2,ben,Expert\n3,ana,Expert\n3,ben,Expert\n"


def export(answers):
    """`answers` has, for each task, its (account, label, skipped) annotations."""
    return [
        {
            "id": 50 + number,
            "data": {"text": f"Sentence {number}"},
            "annotations": [
                {
                    "completed_by": {"id": len(who), "email": who},
                    "was_cancelled": skipped,
                    "result": [{"from_name": "kind", "type": "choices", "value": {"choices": [label]}}],
                }
                for who, label, skipped in given
            ],
        }
        for number, given in enumerate(answers)
    ]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"r.csv": LONG}, ()),
        ({"r.tsv": WIDE.replace(",", "\t")}, ()),
        ({"r.csv": WIDE + "4,NA,NA\n5,,\n6,null,\n"}, ()),
        ({"r.csv": LONG.replace("1,ben,Case", "1,Ben,case ")}, ()),
        ({"r.csv": LONG.replace("1,ben,Case", "1,ben,Case.")}, ()),
        ({"r.csv": LONG.replace("1,ben,Case", "1,ben.,Case")}, ()),
        ({"r.csv": LONG + "2,eva,Others\n"}, ("--adjudicator", "Eva")),
        ({"r.csv": ",item,ana,ben,comment\n0,1,Case,Case,\n1,2,Case,Expert,hard\n2,3,Expert,Expert,\n"}, ()),
        ({"ana.csv": "id,label\n1,Case\n2,Case\n3,Expert\n", "b.csv": "item;ben\n3;Expert\n2;Expert\n1;Case\n"}, ()),
        (
            {
                "a.json": export([[("ana", x, False)] for x in ("Case", "Case", "Expert")]),
                "b.json": export([[("ben", x, False), ("cho", "Others", True)] for x in ("Case", "Expert", "Expert")]),
            },
            (),
        ),
    ],
)
def test_every_form_of_the_same_ratings_gives_the_same_report(tmp_path, files, options):
    (tmp_path / "clean.csv").write_text(WIDE)
    for name, content in files.items():
        (tmp_path / name).write_text(content) if isinstance(content, str) else write_json(tmp_path / name, content)
    report = cli_json("iaa", *(tmp_path / name for name in files), *options)
    assert report | {"read_as": []} == cli_json("iaa", tmp_path / "clean.csv") | {"read_as": []}
    assert report["cohen_kappa"]["value"] == approx(0.4)


def test_an_export_without_answers_is_left_out(tmp_path):
    (tmp_path / "r.csv").write_text(WIDE)
    unbegun = write_json(tmp_path / "cho.json", export([[], []]))
    assert cli_json("iaa", tmp_path / "r.csv", unbegun)["annotators"] == ["ana", "ben"]
    assert "no annotator's answers" in refused("iaa", unbegun)


def test_two_spellings_of_a_label_get_a_warning(tmp_path):
    (tmp_path / "r.csv").write_text(WIDE.replace("1,Case,", "1,case,"))
    assert "Reading 'Case' and 'case' as one label" in cli("iaa", tmp_path / "r.csv").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "3,ben,Case\n", "row 8: ben gave item '3' both"),
        (LONG + "4,,Case\n", "row 8: the label 'Case' has no annotator"),
        (WIDE + "4,Case,Rumour\n", "row 5: 'Rumour' is not a label of the scheme"),
        (WIDE.partition("\n")[2], "header"),
        ("item,a,b\n1,Case,yes\n2,Expert,no\n", "'a', 'b' share no label"),
        ("item,annotator\n1,ana\n", "A long table has"),
    ],
)
def test_doubtful_ratings_are_refused(tmp_path, content, message):
    (tmp_path / "r.csv").write_text(content)
    (tmp_path / "s.txt").write_text("Case\nExpert\n")
    assert message in refused("iaa", tmp_path / "r.csv", "--scheme", tmp_path / "s.txt")


def test_the_page_stands_alone_and_keeps_text_as_text(tmp_path):
    (tmp_path / "r.csv").write_text("item,text,<i>,b\n1,<script>x</script>,R&D_1,Case\n2,Agreed on,Case,Case\n")
    cli_json("iaa", tmp_path / "r.csv", "--html", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;x&lt;/script&gt;" in page
    assert r"Kappa, R\&amp;D\_1" in page
    assert not any(text in page for text in ("<script>x", "<i>", "http", "Agreed on"))


def page_of(tmp_path, *sources):
    qam.agreement(*sources, html=tmp_path / "r.html")
    return html.unescape((tmp_path / "r.html").read_text())


def test_numeric_labels_sort_as_numbers_and_each_has_its_count(tmp_path):
    (tmp_path / "r.csv").write_text("item,a,b\na,10,10\nb,2,2\nc,2,1\nd,1,1\ne,-1,1\n")
    labels = cli_json("iaa", tmp_path / "r.csv")["labels"]
    assert [(label, figure["items"]) for label, figure in labels.items()] == [("-1", 1), ("1", 3), ("2", 2), ("10", 1)]
    assert "Kappa, 10 & 1 & $1.000$" in page_of(tmp_path, tmp_path / "r.csv")


def test_a_files_page_shows_claims_and_notes_and_says_nothing_of_adjudication(tmp_path):
    (tmp_path / "r.csv").write_text(
        "claim,text,a,b,b note\nTax it.,One.,x,y,Unsure.\nBan it.,Two.,x,x,\nNo.,Three.,y,y,\n"
    )
    page = page_of(tmp_path, tmp_path / "r.csv")
    assert "<b>Claim:</b> Tax it." in page
    assert "<b>Note by b:</b> Unsure." in page
    assert "adjudication" not in page


def test_a_campaigns_paragraph_tells_of_the_pilot_and_of_later_changes():
    ratings = Ratings(["x", "y"], {"1": {"a": "x", "b": "y"}, "2": {"a": "y", "b": "y"}}, changed_after_ruling=2)
    pilot, main = (Round(measure_agreement(ratings), Rated(ratings), name) for name in ("pilot", "main"))
    assert methods_paragraph(pilot) == f"In a pilot round, {methods_paragraph(main)}"
    assert "2 answers were changed after the item had been ruled on" in methods_paragraph(main)
    assert "2 items of the pilot" in latex_table(pilot)


@pytest.mark.parametrize(
    ("rows", "design"),
    [
        (["xx", "xy"], "2 annotators labelled 2 items with one of 2 labels. Each had 2 annotators."),
        (["xx", "xx"], "2 annotators labelled 2 items, all with the same label."),
        (
            ["xx.", "xy."] * 50 + ["x..", "..y"] * 200,
            "3 annotators labelled 500 items with one of 2 labels. Of these, 400 had 1 annotator and 100 had 2 "
            "annotators. Agreement is measured on the 100 items with two or more.",
        ),
        (
            ["xy..", "..xx", ".xx."] * 30 + ["xyxx", "xxyx", "yxxx", "xxxy", "xxxx"] * 2,
            "Of these, 90 had 2 annotators and 10 had 4 annotators. Observed",
        ),
    ],
)
def test_the_paragraph_tells_the_design_as_it_was(tmp_path, rows, design):
    lines = [",".join([f"i{n}", *row]).replace(".", "") for n, row in enumerate(rows)]
    (tmp_path / "r.csv").write_text("\n".join([",".join(["item", *"abcd"[: len(rows[0])]]), *lines]))
    assert design in page_of(tmp_path, tmp_path / "r.csv")


def test_a_warning_stands_on_the_page(tmp_path):
    (tmp_path / "r.csv").write_text("item,a,b\n1,Case,case\n2,Expert,Case\n")
    assert "as one label" in page_of(tmp_path, tmp_path / "r.csv")
