import pytest

from qam.text.stray_html import without_html


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Dear Ms. Roe<br/><br/>I don&#39;t.<BR>Smog &amp; noise.", "Dear Ms. Roe\n\nI don't.\nSmog & noise."),
        ("One<br />\r\ntwo", "One\ntwo"),
        ('<p class="x">A <b>bold</b> <a href="/?a=1&b=2">link</a></p>\n<p>More', "A bold link\n\nMore"),
        ("<ul><li>Noise</li><li>Smog</li></ul>", "Noise\n\nSmog"),
        ("&ldquo;Caf&eacute;&rdquo; &#x2014; 10<sup>6</sup> &lt;b&gt;", "\u201cCaf\xe9\u201d \u2014 10\u2076 <b>"),
        ("<style>p {color: red}</style>Yes<!-- from\nthe form -->, <del>good</del>bad.", "Yes, bad."),
        ('Yes.<div style="display: none">A <div>secret</div> name</div> No.', "Yes. No."),
        ("Yes.<span hidden>A <span>secret</span> No.", "Yes. No."),
    ],
)
def test_tags_and_entities_are_read_as_a_browser_shows_them(written, shown):
    assert without_html(written) == shown


@pytest.mark.parametrize(
    "text",
    [
        " If a < b and c > d, or a <b and c> d, then x<y.\n\n\n",
        "AT&T; R&D; Q&A at example.org/?a=1&copy=2&notes;",
        "Mail that has <img src=x> or <script>track()</script> is dear & writes &amp; for that sign.",
        "Dear <name>, see <table>, <a> and <s>. Write to <ann@example.org> or <https://example.org>. <3",
    ],
)
def test_what_only_looks_like_html_is_text(text):
    assert without_html(text) == text
