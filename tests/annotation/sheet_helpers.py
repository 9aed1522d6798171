import shutil
import subprocess
from contextlib import contextmanager

import openpyxl
import pytest

import qam
from qam.annotation.campaign import open_campaign
from tests.annotation.question_helpers import document, started
from tests.helpers import read_csv, window, write_csv, write_json


class Pair:
    """A campaign of two annotators, who thus have the same rows, with its sheets pushed."""

    def __init__(self, folder, format="csv", windows=None, scheme=None):
        self.workspace, self.sheets, self.format = folder / "workspace", folder / "sheets", format
        windows = windows or [window(f"{n}_1", ("A claim.", f"Evidence {n}.")) for n in range(8)]
        corpus = write_json(folder / "dev.json", windows)
        qam.init_campaign(corpus, self.workspace, annotators=["ana", "ben"], adjudicator="eva", scheme=scheme)
        self.options = ("--sheets", self.sheets, "-w", self.workspace)
        self.push()

    def path(self, person):
        return self.sheets / f"{person}.{self.format}"

    def push(self):
        return qam.push(self.workspace, sheets=self.sheets, format=self.format)

    def pull(self, **options):
        return qam.pull(self.workspace, sheets=self.sheets, **options)

    def type_in(self, person, cells, column="label"):
        """Fill a column from the top. None leaves a cell as it is. Returns the file as saved."""
        typed = {number: cell for number, cell in enumerate(cells) if cell is not None}
        if self.format == "csv":
            rows = read_csv(self.path(person))
            for number, cell in typed.items():
                rows[number][column] = cell
            write_csv(self.path(person), rows)
        else:
            with editing(self.path(person)) as book:
                position = [cell.value for cell in book.active[1]].index(column) + 1
                for number, cell in typed.items():
                    book.active.cell(number + 2, position).value = cell
        return self.path(person).read_bytes()

    def labels(self, person):
        with open_campaign(self.workspace) as campaign:
            return [answer.label for item in campaign.pages if (answer := campaign.answer(item, person))]

    def problems(self, person, key):
        return [entry["problem"] for entry in qam.campaign_status(self.workspace)["people"][person][key]]

    def strip_stamps(self):
        """Leave the CSV sheets with only the columns of format 1."""
        for path in self.sheets.glob("*.csv"):
            later = ("person", "edition", "qam_format", "request")
            write_csv(path, [{name: row[name] for name in row if name not in later} for row in read_csv(path)])


class Team:
    """A campaign of two questions, with its sheets pushed. A sheet goes by its name, such as "ana.claims"."""

    def __init__(self, folder, format="csv", documents=None, **options):
        self.workspace = started(folder, documents or [document("a", 14)], **options)
        self.sheets, self.format = folder / "sheets", format
        self.options = ("--sheets", self.sheets, "-w", self.workspace)
        self.push()

    path, push, pull, problems = Pair.path, Pair.push, Pair.pull, Pair.problems

    def rows(self, name):
        if not self.path(name).exists():
            return []
        if self.format == "csv":
            return read_csv(self.path(name))
        header, *rows = openpyxl.load_workbook(self.path(name)).active.values
        return [{column: cell or "" for column, cell in zip(header, row, strict=True)} for row in rows]

    def save(self, name, rows):
        if self.format == "csv":
            write_csv(self.path(name), rows)
        else:
            with editing(self.path(name)) as book:
                book.active.delete_rows(2, book.active.max_row)
                for row in rows:
                    book.active.append(list(row.values()))
        return self.path(name).read_bytes()

    def asked(self, name):
        """The rows that ask something, by (document, claim or None, sentence)."""
        return {place_of(row): row for row in self.rows(name) if row["id"]}

    def type_in(self, name, cells, column="label"):
        """`cells` go by (document, claim or None, sentence). Returns the file as saved."""
        rows = self.rows(name)
        for row in rows:
            if row["id"] and place_of(row) in cells:
                row[column] = cells[place_of(row)]
        return self.save(name, rows) if rows else None

    def finish(self, name, marks):
        """Mark as a person does: the few rows that are something, and `done` once on each page."""
        self.type_in(name, marks)
        last_rows = {row["page"]: place for place, row in self.asked(name).items()}
        return self.type_in(name, dict.fromkeys(last_rows.values(), "x"), "done")

    def labels(self, person):
        """The person's answers as they stand in the workspace."""
        with open_campaign(self.workspace) as campaign:
            return {
                (page.doc_id, page.claim, page.number_of(item)): answer.label
                for item, page in campaign.page_of.items()
                if (answer := campaign.answer(item, person))
            }


def place_of(row):
    return row["document"], int(row["claim_number"]) if "claim_number" in row else None, int(row["number"])


@contextmanager
def editing(path):
    book = openpyxl.load_workbook(path)
    yield book
    book.save(path)


def saved_by_libreoffice(paths, suffix, folder):
    program = shutil.which("soffice") or pytest.skip("needs LibreOffice")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    target = "csv:Text - txt - csv (StarCalc):59,34,76" if suffix == "csv" else suffix
    as_utf8 = ["--infilter=CSV:44,34,76"] if paths[0].suffix == ".csv" else []
    command = [program, profile, "--headless", *as_utf8, "--convert-to", target, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    return [folder / f"{path.stem}.{suffix}" for path in paths]
