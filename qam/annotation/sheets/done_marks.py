"""What people put under `done`. A mark turns a page's blank rows into answers, so only one that says yes counts."""

import re

from qam.labels import fold

# Spreadsheets save a box as TRUE or FALSE, in the user's language.
_YES = """
    x xx v y j yes yep ja oui si sí sì sim tak ano da да evet kyllä igen 是 はい ok okay
    done complete completed finished read checked reviewed ready fertig erledigt gelesen fait fini terminé hecho listo
    feito fatto klaar klar gotowe hotovo готово 完成 完了 済
    true wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz истина doğru
"""
_UNTICKED = """
    0 0.0 - ☐ nan n no nein non nee nej nei nie não ne nem ei нет
    false falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь yanliş
"""
_NO_INITIALS = {*_UNTICKED.split(), "not", "na", "nd", "tbd", "tbc", "wip", "ip", "off", "nil", "idk", "to", "do"}
# They may stand beside a mark.
_FILLERS = {"all", "page", "by", "on", "am", "pm", "t", "z", "st", "nd", "rd", "th"}
_MONTH = re.compile(
    r"(jan|feb)(r?uary?)?|m(ar(ch)?|ärz?|a[yi])|apr(il)?|ju[nl][eiy]?|aug(ust)?|(sept?|o[ck]t|nov|de[cz])([eo]m?ber)?"
)
_TICKS = re.compile("[✓✔✅☑☒✗✘\N{MULTIPLICATION SIGN}√+👍]")
_WORDS = re.compile(r"[^\W\d_](?:\. ?[^\W\d_]\b)+|[^\W\d_]+")


def is_yes(typed: str) -> bool:
    return fold(typed) in _YES.split()


def is_unticked(typed: str) -> bool:
    """Beside a mark in another row, it says nothing."""
    return fold(typed) in _UNTICKED.split()


def _are_initials(word: str) -> bool:
    letters = re.sub("[. ]", "", word)
    is_short = len(letters) == 2 or (len(letters) == 3 and (letters.isupper() or "." in word))
    return is_short and fold(letters) not in _NO_INITIALS


def is_done_mark(typed: str, person: str) -> bool:
    """A tick, a word for yes, a date, the person's name or initials, or several of these."""
    if is_unticked(typed) or re.search("[?%]", typed):
        return False
    name = _WORDS.findall(fold(person))
    words = [word for word in _WORDS.findall(typed) if fold(word) not in _FILLERS]
    others = [w for w in words if not is_yes(w) and fold(w) not in name and not _MONTH.fullmatch(fold(w))]
    if len(others) > 1 or not all(map(_are_initials, others)):
        return False
    return bool(words or _TICKS.search(typed) or re.search("[1-9]", typed)) or _are_initials(typed)
