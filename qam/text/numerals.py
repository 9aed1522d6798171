"""The numbers of lists, as a browser or Word writes them."""

from string import ascii_lowercase

_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)


def numeral(number: int, form: str) -> str:
    """`form` is how the first item is written: "a", "A", "i" or "I". Any other gives digits."""
    if form not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    if form.lower() == "a":
        rounds, letter = divmod(number - 1, len(ascii_lowercase))
        written = ascii_lowercase[letter] * (rounds + 1)
    else:
        written = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            written += letters * times
    return written.upper() if form.isupper() else written
