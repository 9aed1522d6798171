"""Which language a text is in, by its two-letter code. It needs no network."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

# A few words can look like any language, so one that is not expected must be this many times as likely.
_ODDS = 200
_SURE = 0.9
# A corpus is not in a language because it quotes a little of it.
_LEAST_SHARE = 0.02
# Addresses, numbers and emoji are in no language.
_NO_WORD = re.compile(r"\W?(?:https?://|www\.|[a-z0-9_.]*@)[!-~]*|[\W\d_]*")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
UNSPACED_LETTER = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def word_count(text: str) -> float:
    """Where no space tells words apart, two letters are about one."""
    letters = 0 if text.isascii() else len(UNSPACED_LETTER.findall(text))
    return len(UNSPACED_LETTER.sub(" ", text).split()) + letters / 2 if letters else len(text.split())


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped, unused-ignore]

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # The longer codes are mostly close kin of another language, such as Wu of Chinese, and would be taken for it.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier


def language_of(text: str, expected: Collection[str] = ()) -> str:
    """Empty if the text is too short to tell. It is none of the `expected` languages only beyond doubt."""
    words = [word for word in text.lower().split() if not _NO_WORD.fullmatch(word)]
    if not words:
        return ""
    chances: dict[str, float] = dict(_identifier().rank(" ".join(words)))
    likeliest = max(chances, key=chances.__getitem__)
    if not expected:
        return likeliest if chances[likeliest] >= _SURE else ""
    is_beyond_doubt = chances[likeliest] > _ODDS * sum(chances.get(code, 0) for code in expected)
    return likeliest if likeliest in expected or is_beyond_doubt else ""


def languages_among(texts: Iterable[str]) -> set[str]:
    sizes: Counter[str] = Counter()
    for text in texts:
        sizes[language_of(text)] += len(text)
    return {code for code, size in sizes.items() if code and size >= _LEAST_SHARE * sizes.total()}


def language_names(codes: Iterable[str]) -> str:
    from babel import Locale

    return " and ".join(sorted(Locale("en").languages.get(code, code) for code in codes))
