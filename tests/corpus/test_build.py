import shutil

import pytest

import qam
from qam import Stance
from tests.helpers import SAMPLE, cli_json, refused


def write_iam(folder, blocks, stances=(("Nobody says this.", "1"),), split="dev"):
    """A block is a list of (sentence, full label); its first claim is the anchor."""
    lines = []
    for block in blocks:
        anchor = next(text for text, label in block if "C" in label)
        lines += [f"{'C' if text == anchor else 'O'}\tTopic\tO\t{anchor}\t{text}\t4_11\t{tags}" for text, tags in block]
        lines.append("")
    for part, content in (("CEPE", lines), ("stance", [f"C\tTopic\t{text}\t4_11\t{s}" for text, s in stances])):
        (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / part / f"{split}.txt").write_text("\n".join(content) + "\n")
    return folder


def test_the_filtering_rules(tmp_path):
    block = [
        ("Heading", "O"),
        ("An early copy of claim one.", "C-1"),
        (' "Claim one. ', "C-01E-I-1"),
        ("[citation needed]", "E-I-1"),
        ("Twice here.", "E-B-1"),
        ("Claim two.", "C-2"),
        ("Twice here.", "E-B-2"),
        ("A claim without evidence.", "C-3"),
        ("Evidence for a claim elsewhere.", "E-B-9"),
    ]
    iam = write_iam(tmp_path / "iam", [block, [("All alone.", "C-4")], block], [('"Claim one.', "-1")])
    account = qam.build_from_iam(iam, tmp_path / "out")["splits"]["dev"]
    (built,) = qam.read_split(tmp_path / "out" / "dev.json")
    assert (built.doc_id, built.sentences[:4]) == ("4_11", (block[1][0], '"Claim one.', "Twice here.", "Claim two."))
    assert built.labels == ((1, 1, Stance.AGAINST, None), (1, 2, Stance.AGAINST, None), (3, 2, Stance.SUPPORT, None))
    assert account["claims_without_stance"] == [{"doc_id": "4_11", "claim": "Claim two."}]
    assert [(dropped["line"], dropped["reason"][:8]) for dropped in account["dropped_blocks"]] == [
        (11, "no claim"),
        (13, "same sen"),
    ]


def test_train_decides_what_dev_has_already_seen(tmp_path):
    first, second, third = ([(f"Claim {n}.", "C-1"), (f"Evidence {n}.", "E-B-1")] for n in range(3))
    iam = write_iam(tmp_path / "iam", [first, second, third])
    write_iam(iam, [first], [("Claim 1.", "1")], "train")

    def dev_claims(output):
        qam.build_from_iam(iam, tmp_path / output)
        return [window.sentences[0] for window in qam.read_split(tmp_path / output / "dev.json")]

    assert dev_claims("with") == ["Claim 1.", "Claim 2."]
    (iam / "CEPE" / "train.txt").unlink()
    assert dev_claims("without") == ["Claim 0.", "Claim 2."]


def test_building_twice_is_harmless_and_other_content_needs_force(tmp_path):
    plain = ("build-from-iam", SAMPLE / "iam", "-o", tmp_path / "out")
    assert cli_json(*plain) == cli_json(*plain)
    assert "already exists" in refused(*plain, "--types-from", SAMPLE / "qam")
    cli_json(*plain, "--types-from", SAMPLE / "qam", "--force")
    assert qam.read_split(tmp_path / "out" / "dev.json") == qam.read_split(SAMPLE / "qam" / "dev.json")


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("CEPE", lambda text: "", "dev.txt is empty"),
        ("CEPE", lambda text: text[: text.index("\n") + 20], "dev.txt, line 2: 2 columns"),
        ("CEPE", lambda text: text[: text.index("E-B-1") + 3], "seems cut off"),
        ("CEPE", lambda text: text.replace("\n", "\na\tb\tc\td\te\tf\tg\n", 1), "line 2: the first column is 'a'"),
        ("stance", lambda text: text.replace("\t-1", "\tmaybe", 1), "line 2: the stance is 'maybe'"),
    ],
)
def test_a_damaged_file_is_named_and_nothing_is_written(tmp_path, file, damage, message):
    path = shutil.copytree(SAMPLE / "iam", tmp_path / "iam") / file / "dev.txt"
    path.write_text(damage(path.read_text()))
    assert message in refused("build-from-iam", tmp_path / "iam", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "resave",
    [
        lambda lines: [lines[0], " ", *lines[1:3], "\t\t", *lines[3:]],
        lambda lines: [line and '"' + line.replace('"', '""').replace("\t", '"\t"') + '"' for line in lines],
    ],
    ids=["blank lines within a block", "every cell quoted"],
)
def test_a_resaved_file_gives_the_same_corpus(tmp_path, corpus, resave):
    path = shutil.copytree(SAMPLE / "iam", tmp_path / "iam") / "CEPE" / "dev.txt"
    path.write_text("\n".join(resave(path.read_text().split("\n"))))
    qam.build_from_iam(tmp_path / "iam", tmp_path / "out")
    assert qam.read_split(tmp_path / "out" / "dev.json") == qam.read_split(corpus / "dev.json")


def test_the_data_folder_in_place_of_iam_gets_a_hint(tmp_path):
    assert f"Did you mean {SAMPLE / 'iam'}?" in refused("build-from-iam", SAMPLE, "-o", tmp_path / "out")


def test_iam_dev_becomes_qam_dev(tmp_path, data):
    qam.build_from_iam(data / "iam", tmp_path / "out")
    built = {(w.doc_id, w.sentences): {q[:3] for q in w.labels} for w in qam.read_split(tmp_path / "out" / "dev.json")}
    same = [w for w in qam.read_split(data / "qam" / "dev.json") if (w.doc_id, w.sentences) in built]
    assert len(same) >= 320
    assert sum(len({q[:3] for q in w.labels} & built[w.doc_id, w.sentences]) for w in same) >= 2296
