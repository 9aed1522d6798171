"""The languages that a run reads: those that it was trained on, or with a multilingual backbone, any."""

from pathlib import Path
from typing import NamedTuple

from qam.errors import QamError
from qam.files.text import read_json
from qam.text.languages import language_names, language_of

# Apart from the settings, whose hash the runs that started from this one hold.
LANGUAGES_FILE = "languages.json"
FOR_OTHER_LANGUAGES = "For other languages, use --model multilingual."


class Languages(NamedTuple):
    """`trained_on` is empty where nobody knows them, and then no text is turned away."""

    trained_on: tuple[str, ...] = ()
    multilingual: bool = False

    def language_of(self, text: str) -> str:
        return language_of(text, () if self.multilingual else self.trained_on)

    def why_unread(self, language: str) -> str:
        """Empty if the run reads it."""
        if self.multilingual or not self.trained_on or language in ("", *self.trained_on):
            return ""
        its, own = language_names([language]), language_names(self.trained_on)
        cause = f"The model does not read this language: the text is in {its}, and it reads {own}."
        return f"{cause} {FOR_OTHER_LANGUAGES}"


def read_languages(run: Path) -> Languages:
    path = run / LANGUAGES_FILE
    match read_json(path) if path.exists() else {"trained_on": []}:
        case {"trained_on": list(codes), **rest} if all(isinstance(code, str) for code in codes):
            return Languages(tuple(code.strip().lower() for code in codes), rest.get("multilingual") is True)
    raise QamError(f'{path} names no languages. Write it like this: {{"trained_on": ["en"], "multilingual": false}}')
