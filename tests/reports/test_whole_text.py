"""The extraction page holds every word of its text, in order, and invents none."""

import re

import lxml.html
import pytest

import qam
from qam.text.formats import read_prose
from qam.text.splitting import prose_document, split_document
from tests.files.typesetting import HERE
from tests.helpers import extraction_of
from tests.reports.pages import found_in

PLAIN = """JUDGMENT

1.  The case began in 2007. It went on.
2.  The applicant was represented.
THE FACTS
...
(3) Three things count:
    1) the first,
    2) Yes.

> 12. A quoted paragraph.
* * *
14.
§
"""
MARKDOWN = """---
title: Cars
---
## 2. **Bold** heading

1. [A link.](https://example.org/a) More.
   - [x] A bullet.

<!-- Ask Tom
about this. -->

```python
print(cars)
```

| Town | Cars |
|---|---|
| Oslo | 12 |

10. <b>Last.</b>
"""


def page_of(tmp_path, documents):
    qam.write_extraction_page(tmp_path / "page.html", {str(n): found_in(its) for n, its in enumerate(documents)})
    return tmp_path / "page.html"


def words(text):
    return re.findall(r"[^\W_]+|§", text)


def test_markdown_shows_what_a_reader_sees_and_bullets_only_its_bullets(tmp_path):
    page = page_of(tmp_path, [split_document("a.md", "Topic", MARKDOWN), split_document("a.txt", "Topic", PLAIN)])
    markdown, plain = lxml.html.parse(page).getroot().find_class("text")
    for tag in markdown.find_class("tag"):
        tag.drop_tree()
    assert " ".join(markdown.text_content().split()) == (
        "title: Cars 2. Bold heading 1. A link. More. [x] A bullet. python print(cars) "
        "| Town | Cars | | Oslo | 12 | 10. Last."
    )
    assert plain.find(".//li") is None


def test_a_text_without_claims_has_a_page(tmp_path):
    nothing = extraction_of(split_document("a.txt", "Topic", "It rained."), (), (), "We should.")
    qam.write_extraction_page(tmp_path / "page.html", {"a": nothing})
    assert "Claims: none found." in (tmp_path / "page.html").read_text()


def assert_whole(browser, path, documents):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.add_style_tag(content=".tag { display: none }")
    assert list(map(words, page.locator(".text").all_inner_texts())) == [words(its.text) for its in documents]


@pytest.mark.slow
def test_every_format_is_whole(tmp_path, browser):
    (tmp_path / "list.html").write_text(
        "<article><p>The court has read the file, and gives these three reasons for its ruling.</p><ol start='7'>"
        "<li>The trial was not fair to him.</li><li>It took too long.</li></ol><p>* * *</p><p>§</p></article>"
    )
    files = [tmp_path / "list.html", *(path for suffix in ("docx", "pdf") for path in HERE.glob(f"*.{suffix}"))]
    assert {path.suffix for path in files} == {".html", ".docx", ".pdf"}
    texts = (PLAIN, PLAIN.replace("\n", "\r\n"), "§", "")
    documents = [split_document("a.txt", "Topic", text) for text in texts]
    documents += (prose_document(path.name, "Topic", read_prose(path)) for path in files)
    assert_whole(browser, page_of(tmp_path, documents), documents)


@pytest.mark.slow
def test_real_judgments_are_whole(tmp_path, browser, data):
    judgments = {path.name: path for path in sorted((data / "echr").glob("*/*.txt"))}
    assert len(judgments) == 7
    documents = [prose_document(name, "Topic", read_prose(path)) for name, path in judgments.items()]
    assert_whole(browser, page_of(tmp_path, documents), documents)
