"""Random campaigns, through real CSV sheets, against a small model of the manual's rules."""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.ratings import campaign_layers
from qam.metrics.agreement.ratings import MAIN
from tests.helpers import campaign_methods, read_csv, window, write_csv, write_json

LABELS = st.sampled_from(["Case", "Expert", "Research"])
ANY = st.integers(0, 5)


def pick(choices, number):
    return list(choices)[number % len(choices)]


@dataclass
class Item:
    """The model. It knows nothing of rows, sheets or requests."""

    raters: set
    labels: dict = field(default_factory=dict)
    first_labels: dict = field(default_factory=dict)
    notes: dict = field(default_factory=dict)
    referred: bool = False
    # What the labels were after each change, and each ruling as (the moment that it weighed, its label).
    moments: list = field(default_factory=lambda: [{}])
    rulings: list = field(default_factory=list)
    first_weighed: int | None = None
    # Whose label was changed to one that is mistyped.
    correcting: set = field(default_factory=set)

    def answer(self, person, label):
        if person in self.raters and self.labels.get(person) != label:
            self.labels[person] = label
            self.first_labels.setdefault(person, label)
            self.moments.append(dict(self.labels))

    def withdraw(self, person):
        if self.labels.pop(person, None):
            self.moments.append(dict(self.labels))

    def rule(self, label, seen, row=None):
        moment = max(n for n, labels in enumerate(self.moments) if sorted(labels.values()) == sorted(seen))
        self.rulings = sorted([*self.rulings, (moment, label, row)], key=lambda ruling: ruling[0])
        self.first_weighed = moment if self.first_weighed is None else min(moment, self.first_weighed)

    def last_ruled_in(self):
        return self.rulings[-1][2] if self.rulings else None

    def verdict(self):
        state, label = self.by_answers()
        if label and self.correcting & self.raters:
            return "waiting", None
        return ("disputed", None) if label and self.last_ruled_in() in self.correcting else (state, label)

    def by_answers(self):
        moment, ruled, _ = self.rulings[-1] if self.rulings else (0, None, None)
        if ruled and all(self.labels.get(person) == label for person, label in self.moments[moment].items()):
            return "adjudicated", ruled
        if len(self.labels) < 2:
            return "waiting", None
        one, other = self.labels.values()
        is_agreed = one == other and (ruled == one if ruled else not self.referred)
        return ("agreed", one) if is_agreed else ("disputed", None)

    def before_adjudication(self):
        if self.first_weighed is None:
            return self.labels
        return {person: (self.first_labels | self.moments[self.first_weighed])[person] for person in self.labels}


class AnyCampaign(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.workspace, self.sheets = self.folder / "workspace", self.folder / "sheets"
        corpus = write_json(self.folder / "dev.json", [window("1_1"), window("2_1")])
        qam.init_campaign(corpus, self.workspace, annotators=["ana", "ben"], adjudicator="eva")
        qam.push(self.workspace, sheets=self.sheets, format="csv")
        self.items = {row["id"]: Item({"ana", "ben"}) for row in read_csv(self.sheets / "ana.csv")}
        self.annotators, self.adjudicators = ["ana", "ben"], ["eva"]
        self.left = set()
        self.last_pulled = {}
        self.mistyped = set()
        self.old_copies = []

    def teardown(self):
        try:
            self.check_agreement()
            self.check_it_can_be_finished()
        finally:
            shutil.rmtree(self.folder)

    def rows_of(self, person):
        path = self.sheets / f"{person}.csv"
        return read_csv(path) if path.exists() else []

    def type_into(self, person, number, **cells):
        if rows := self.rows_of(person):
            pick(rows, number).update(cells)
            write_csv(self.sheets / f"{person}.csv", rows)

    def type_for(self, person, name, **cells):
        names = [row["id"] for row in self.rows_of(person)]
        if name in names:
            self.type_into(person, names.index(name), **cells)

    @rule(who=ANY, row=ANY, label=LABELS | st.sampled_from(["", "Csae"]))
    def label(self, who, row, label):
        self.type_into(pick(self.annotators + self.adjudicators, who), row, label=label)

    @rule(who=ANY, row=ANY, note=st.sampled_from(["unsure", "a survey?", ""]))
    def note(self, who, row, note):
        self.type_into(pick(self.annotators + self.adjudicators, who), row, note=note)

    @rule(which=ANY, turns=st.lists(st.tuples(LABELS, LABELS, st.none() | LABELS), min_size=1, max_size=3))
    def whole_turns(self, which, turns):
        """Single steps alone would seldom get as far as a second ruling. The last turn goes back to the first."""
        name = pick(self.items, which)
        for *labels, ruling in [*turns, (*turns[0][:2], None)]:
            for person, label in zip(sorted(self.items[name].raters), labels, strict=True):
                self.type_for(person, name, label=label)
            self.pull()
            self.push()
            if ruling:
                self.type_for(self.adjudicators[-1], name, label=ruling)
                self.pull()

    @rule()
    def pull(self):
        qam.pull(self.workspace, sheets=self.sheets, accept_older=True)
        for person in self.annotators + self.adjudicators:
            for row in self.rows_of(person):
                item, label = self.items[row["id"]], row["label"]
                if row["note"] and person in self.annotators:
                    item.notes[person] = row["note"]
                key = person, row["id"], row.get("answers"), row.get("request")
                who = person if person in self.annotators else key
                if label == "Csae":
                    item.correcting |= {who} if key in self.last_pulled and key not in self.mistyped else set()
                    self.mistyped.add(key)
                    continue
                self.mistyped.discard(key)
                item.correcting.discard(who)
                if not label and person in self.annotators:
                    self.last_pulled.pop(key, None)
                    item.withdraw(person)
                elif not label and (not item.rulings or item.last_ruled_in() == key):
                    self.last_pulled.pop(key, None)
                    item.rulings = []
                elif label and label != self.last_pulled.get(key):
                    self.last_pulled[key] = label
                    if person in self.annotators:
                        item.answer(person, label)
                    else:
                        item.rule(label, row["answers"].split(" | "), key)
        self.old_copies.append({path.name: path.read_bytes() for path in self.sheets.glob("*.csv")})

    @precondition(lambda self: self.old_copies)
    @rule(which=ANY)
    def old_copies_change_no_label_to_another(self, which):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name, content in pick(self.old_copies, which).items():
            (folder / name).write_bytes(content)
        workspace = shutil.copytree(self.workspace, folder / "workspace")
        qam.pull(workspace, sheets=folder)
        with open_campaign(workspace) as campaign:
            for name, item in self.items.items():
                assert item.labels.items() <= (item.labels | campaign.histories[name].labels).items()

    @rule()
    def push(self):
        before = {path.read_bytes() for path in self.sheets.glob("*.csv")}
        try:
            qam.push(self.workspace, sheets=self.sheets, format="csv")
        except qam.QamError as error:
            assert "not pulled yet" in str(error)
        else:
            rows = {row["id"]: row for row in self.rows_of(self.adjudicators[-1])}
            for name, item in self.items.items():
                if item.verdict()[0] == "disputed":
                    assert rows[name]["answers"].split(" | ") == sorted(item.labels.values())
                    request = self.adjudicators[-1], name, rows[name]["answers"], rows[name]["request"]
                    is_asked = request not in self.last_pulled or request in item.correcting
                    assert is_asked, "the same ruling again would not count as one"
                    assert rows[name]["their_notes"] == "\n".join(sorted(item.notes.values()))
        assert before <= {path.read_bytes() for path in self.sheets.rglob("*.csv")}

    @rule(which=ANY, label=LABELS)
    def rule_by_command(self, which, label):
        name = pick(self.items, which)
        item = self.items[name]
        rows = len(qam.item_history(self.workspace, name)["history"])
        qam.rule(self.workspace, name, label)
        if len(qam.item_history(self.workspace, name)["history"]) > rows:
            item.rule(label, item.labels.values())
            item.correcting.clear()
        assert item.verdict() == ("adjudicated", label)

    @rule(which=ANY, label=LABELS)
    def overrule_a_sheet_and_explain_there(self, which, label):
        self.whole_turns(which, [("Case", "Expert", "Case")])
        self.rule_by_command(which, label)
        self.type_for(self.adjudicators[-1], pick(self.items, which), note=f"now {label}")
        self.pull()

    @rule(which=ANY)
    def refer(self, which):
        qam.refer(self.workspace, [pick(self.items, which)])
        self.items[pick(self.items, which)].referred = True

    @precondition(lambda self: len(self.annotators) < 4)
    @rule(who=ANY)
    def replace_an_annotator(self, who):
        leaver = pick([name for name in self.annotators if name not in self.left], who)
        newcomer = f"new{len(self.annotators)}"
        qam.reassign(self.workspace, leaver, newcomer)
        self.annotators.append(newcomer)
        self.left.add(leaver)
        for item in self.items.values():
            if leaver in item.raters and (leaver not in item.labels or leaver in item.correcting):
                item.raters ^= {leaver, newcomer}
                item.withdraw(leaver)

    @precondition(lambda self: self.adjudicators == ["eva"])
    @rule()
    def replace_the_adjudicator(self):
        qam.reassign(self.workspace, "eva", "gus")
        self.adjudicators.append("gus")

    @invariant()
    def states_labels_and_ratings_are_the_models(self):
        with open_campaign(self.workspace) as campaign:
            verdicts = {name: campaign.verdict(name) for name in self.items}
            ratings = campaign_layers(campaign)[MAIN]["type"]
        assert verdicts == {name: item.verdict() for name, item in self.items.items()}
        assert ratings.items == {name: item.before_adjudication() for name, item in self.items.items() if item.labels}
        assert ratings.changed_after_ruling == self.changed_after_ruling()

    def changed_after_ruling(self):
        items = self.items.values()
        return sum(item.labels[name] != label for item in items for name, label in item.before_adjudication().items())

    def check_agreement(self):
        given = [item.before_adjudication() for item in self.items.values() if len(item.labels) == 2]
        if not given:
            return
        report = qam.agreement(self.workspace)
        paragraph = campaign_methods(self.workspace)
        observed = sum(len(set(labels.values())) == 1 for labels in given) / len(given)
        labelled = [item.labels for item in self.items.values() if item.labels]
        assert paragraph.startswith(f"{len(set().union(*labelled))} annotators labelled {len(labelled)} item")
        assert f"Before any adjudication, observed agreement was {observed:.1%}" in paragraph
        assert report["changed_after_ruling"] == self.changed_after_ruling()
        counts = Counter(label for labels in given for label in labels.values())
        if len(counts) > 1:
            total = counts.total()
            by_chance = sum(count * (count - 1) for count in counts.values()) / (total * (total - 1))
            alpha = (observed - by_chance) / (1 - by_chance)
            assert report["krippendorff_alpha"]["value"] == pytest.approx(alpha, abs=1e-9)

    def check_it_can_be_finished(self):
        """No history may leave an item open that nobody is asked about."""
        for people in (self.annotators, self.adjudicators[-1:]) * 2:
            self.pull()
            self.push()
            for person in people:
                for number, row in enumerate(self.rows_of(person)):
                    if row["label"] in ("", "Csae"):
                        self.type_into(person, number, label="Others")
        self.pull()
        qam.finalize(self.workspace, self.folder / "typed")
        types = [w.labels[0].type for w in qam.read_split(self.folder / "typed" / "dev.json")]
        assert types == [item.verdict()[1] for item in self.items.values()]


TestAnyCampaign = AnyCampaign.TestCase
# Shrinking a failure takes minutes, and the steps are few enough to read.
TestAnyCampaign.settings = settings(max_examples=20, stateful_step_count=20, phases=[Phase.generate])
