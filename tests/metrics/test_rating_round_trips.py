"""Random ratings, written in each layout, are read back as they were."""

import json
import random

import openpyxl
import pandas
import pytest

from qam.files.csv_output import write_csv
from qam.workflows.agreement.ratings import read_ratings

SCHEMES = [
    ("Claim", "Evidence", "Topic", "None"),
    ("0", "1"),
    ("1", "2", "3", "4", "5"),
    ("+", "-", "0"),
    ("Hard fact, checked", "伝聞", "=rumour"),
]
TEAMS = [("ann", "bo"), ("coder1", "coder2", "coder3"), ("Zoë", "Li Wei", "A", "reviewer")]
IDS = ["{}", "s{}", "{:03}", "The sentence, number {}."]


def random_ratings(generator):
    labels, people, ids = map(generator.choice, (SCHEMES, TEAMS, IDS))
    items = {}
    for number in range(1, generator.randint(15, 40)):
        truth = generator.choice(labels)
        given = {who: truth if generator.random() < 0.6 else generator.choice(labels) for who in people}
        items[ids.format(number)] = {
            who: x for n, (who, x) in enumerate(given.items()) if not n or generator.random() < 0.9
        }
    return items, people


def table(path, header, rows):
    write_csv(path, header, rows)
    return [path]


def workbook(path, tabs):
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
            for cell in sheet[sheet.max_row]:
                cell.data_type = "s"
    book.save(path)
    return [path]


def document(path, value):
    path.write_text(json.dumps(value))
    return [path]


def triples(items):
    return [(item, who, label) for item, given in items.items() for who, label in given.items()]


def wide_rows(items, people):
    return [(item, *(given.get(who, "") for who in people)) for item, given in items.items()]


def own_rows(items, who):
    return sorted((item, given[who]) for item, given in items.items() if who in given)


def tasks(items, account_of):
    def annotation(who, label):
        result = {"from_name": "kind", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": account_of[who], "result": [result]}

    return [
        {
            "id": number,
            "data": {"id": item},
            "annotations": [annotation(who, label) for who, label in given.items() if who in account_of],
        }
        for number, (item, given) in enumerate(items.items(), 100)
    ]


def long(folder, items, people):
    return table(folder / "r.csv", ("label", "Worker ID", "Post ID"), [row[::-1] for row in triples(items)])


def wide(folder, items, people):
    return table(folder / "r.csv", ("what", *people), wide_rows(items, people))


def wide_with_more(folder, items, people):
    rows = [(n, *row, row[1], "hard" * (n % 2)) for n, row in enumerate(wide_rows(items, people))]
    return table(folder / "r.csv", ("", "id", *people, "Final label", "comments"), rows)


def files(folder, items, people):
    return [table(folder / f"{who}.csv", ("post", "kind"), own_rows(items, who))[0] for who in people]


def tabs(folder, items, people):
    return workbook(folder / "r.xlsx", {who: [("id", "label"), *own_rows(items, who)] for who in people})


def batches(folder, items, people):
    rows = wide_rows(items, people)
    return workbook(folder / "r.xlsx", {f"batch {n}": [("item", *people), *rows[n::2]] for n in (0, 1)})


def annotators_in_rows(folder, items, people):
    rows = [(who, *(given.get(who, "") for given in items.values())) for who in people]
    return table(folder / "r.csv", ("rater", *items), rows)


def records(folder, items, people):
    return document(folder / "r.json", [{"item": i, "coder": who, "answer": x} for i, who, x in triples(items)])


def one_install(folder, items, people):
    return document(folder / "r.json", tasks(items, {who: {"id": n, "email": who} for n, who in enumerate(people)}))


def an_install_each(folder, items, people):
    return [document(folder / f"{who}.json", tasks(items, {who: 1}))[0] for who in people]


def flat_export_each(folder, items, people):
    header = ("annotation_id", "annotator", "id", "kind", "lead_time", "post")
    rows = {who: [(n, 1, n, x, n / 2, item) for n, (item, x) in enumerate(own_rows(items, who))] for who in people}
    return [table(folder / f"{who}.csv", header, rows[who])[0] for who in people]


def data_frame(folder, items, people):
    return [pandas.DataFrame.from_dict(items, orient="index")]


LAYOUTS = [
    *(long, wide, wide_with_more, files, tabs, batches, annotators_in_rows, records),
    *(one_install, an_install_each, flat_export_each, data_frame),
]


@pytest.mark.parametrize("write", LAYOUTS, ids=lambda write: write.__name__)
def test_ratings_come_back_as_they_were_written(tmp_path, write):
    for seed in range(30):
        items, people = random_ratings(random.Random(seed))
        assert read_ratings(*write(tmp_path, items, people)).items == items, f"seed {seed}"
