"""Rewrite a Word file's XML to hold what Word shows, in the plain forms that mammoth reads."""

from collections import Counter
from collections.abc import Callable

from lxml import etree

from qam.text.blocks import HIDDEN, STRUCK_OUT, ends_sentence
from qam.text.html_blocks import NUMBER, Element
from qam.text.word.numbers import Numbers
from qam.text.word.styles import Styles, W, child, is_on, value

_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_UNREAD = {
    "{*}oMath": "equations",
    "{*}chart": "charts",
    "{*}relIds": "SmartArt diagrams",
    "{*}pic": "pictures",
    "{*}imagedata": "pictures",
    "{*}textpath": "pictures",
    "{*}txBody": "labels of drawings",
    W + "altChunk": "embedded documents",
    W + "commentReference": "comments",
}


def rewrite_as_shown(
    root: Element, styles: Styles, numbers: Numbers, linked_part: Callable[[str], Element | None]
) -> Counter[str]:
    """`root` is the document or its notes. Returns what was left out."""
    _choose_alternatives(root)
    _remove_field_codes(root)
    left_out = _remove_unseen(root, styles)
    _join_paragraphs(root, styles)
    etree.strip_elements(root, W + "moveFrom")
    _write_out_diagrams(root, linked_part)
    _write_out_plain_equations(root)
    left_out.update(f"{what} in Word files" for tag, what in _UNREAD.items() for _ in root.iter(tag))
    for paragraph in list(root.iter(W + "p")):
        if number := numbers.next(paragraph):
            paragraph.insert(int(child(paragraph, "pPr") is not None), _run(number, style=NUMBER))
    _lift_text_boxes(root)
    for mark in root.iter(W + "br", W + "cr", W + "ptab"):
        mark.tag = W + "tab" if mark.tag == W + "ptab" else W + "br"
        mark.attrib.clear()
    # The reading that stands above a word, and wrappers whose words mammoth would drop.
    etree.strip_elements(root, W + "rt", W + "rubyPr")
    etree.strip_tags(root, *(W + tag for tag in ("ruby", "rubyBase", "fldSimple", "dir", "bdo")))
    return left_out


def _choose_alternatives(root: Element) -> None:
    """A shape is stored twice, the second time for older programs, and often as a mere picture."""
    for alternatives in list(root.iter(_COMPATIBILITY + "AlternateContent")):
        with_text = [choice for choice in alternatives if _text(choice)]
        alternatives[:] = with_text[:1] or alternatives[:1]
    etree.strip_tags(root, _COMPATIBILITY + "*")


def _remove_field_codes(root: Element) -> None:
    """A field shows only its result. Its code may hold other fields, and their results."""
    for paragraph in root.iter(W + "p"):
        in_code: list[bool] = []
        for element in paragraph.iter(W + "fldChar", W + "t"):
            step = element.get(W + "fldCharType")
            if step == "begin":
                in_code.append(True)
            elif step:
                in_code[-1:] = [False] if step == "separate" else []
            elif any(in_code):
                element.text = ""


def _remove_unseen(root: Element, styles: Styles) -> Counter[str]:
    left_out: Counter[str] = Counter()
    last: tuple[Element, str | None] | None = None
    walk, unseen = etree.iterwalk(root, events=("start",), tag=[W + tag for tag in ("r", "tr", "sdt", "del")]), []
    for _, element in walk:
        reason, has_text = _why_unseen(element, styles), bool(_text(element).strip())
        if reason:
            walk.skip_subtree()
            unseen.append(element)
        if has_text and (reason or element.tag == W + "r"):
            # Word cuts a passage into runs at will, so neighbours count as one.
            this = (next(element.iterancestors(W + "p"), element), reason)
            left_out.update([reason] if reason and this != last else [])
            last = this
    for element in unseen:
        element.getparent().remove(element)
    return left_out


def _why_unseen(element: Element, styles: Styles) -> str | None:
    if element.tag == W + "r":
        return styles.why_unread(element)
    if element.tag == W + "del":  # An empty one marks its paragraph or row.
        return STRUCK_OUT if len(element) else None
    if is_on(child(element, "sdtPr/showingPlcHdr")):
        return "prompts of empty form fields in Word files"
    if child(element, "trPr/del") is not None:
        return STRUCK_OUT
    return HIDDEN if is_on(child(element, "trPr/hidden")) else None


def _join_paragraphs(root: Element, styles: Styles) -> None:
    """A drop cap is a paragraph of its own in the file. So is the start of one whose end was deleted or hidden."""
    for paragraph in list(root.iter(W + "p")):
        properties = child(paragraph, "pPr")
        if properties is None:
            continue
        is_deleted = any(child(properties, f"rPr/{tag}") is not None for tag in ("del", "moveFrom"))
        etree.strip_elements(properties, W + "del")  # At such a mark, mammoth would lose a cell's last words.
        # A heading that runs in has a hidden end of a special kind.
        is_hidden = styles.why_unread(properties) == HIDDEN and child(properties, "rPr/specVanish") is None
        is_drop_cap = value(properties, "framePr", "dropCap") in ("drop", "margin")
        following = next(paragraph.itersiblings(W + "p", W + "tbl", W + "sdt"), None)
        runs_on = is_deleted or is_drop_cap or (is_hidden and not ends_sentence(_text(paragraph)))
        if runs_on and following is not None and following.tag == W + "p":
            start = int(child(following, "pPr") is not None)
            following[start:start] = [part for part in paragraph if part is not properties]
            paragraph.getparent().remove(paragraph)


def _write_out_diagrams(root: Element, linked_part: Callable[[str], Element | None]) -> None:
    """SmartArt keeps its words in a part of its own. They become a text box."""
    for diagram in list(root.iter("{*}relIds")):
        data = next((linked_part(link) for name, link in diagram.items() if name.endswith("}dm")), None)
        if data is not None:
            diagram.tag = W + "txbxContent"
            for line in data.iterfind(".//{*}pt/{*}t/{*}p"):
                words = "".join(piece.text or " " for piece in line.iter("{*}t", "{*}br"))
                etree.SubElement(diagram, W + "p").append(_run(words))


def _write_out_plain_equations(root: Element) -> None:
    """Such as "p < 0.05". A fraction or a power, flattened, would be another number."""
    for equation in list(root.iter("{*}oMath")):
        if all(etree.QName(part).localname in ("r", "bookmarkStart", "bookmarkEnd") for part in equation):
            equation.getparent().replace(equation, _run("".join(t.text or "" for t in equation.iter("{*}t"))))
    etree.strip_tags(root, "{*}oMathPara")


def _lift_text_boxes(root: Element) -> None:
    """Each follows the paragraph to which it is anchored."""
    for box in reversed(list(root.iter(W + "txbxContent"))):
        anchor = next(box.iterancestors(W + "p"), box)
        for block in reversed(box):
            anchor.addnext(block)


def _run(text: str, style: str | None = None) -> Element:
    run = etree.Element(W + "r")
    if style:
        etree.SubElement(etree.SubElement(run, W + "rPr"), W + "rStyle").set(W + "val", style)
    etree.SubElement(run, W + "t").text = text
    return run


def _text(element: Element) -> str:
    return "".join(piece.text or "" for piece in element.iter(W + "t", W + "delText"))
