"""When two typed names are the same person's."""

from unicodedata import normalize


def person(name: str) -> str:
    """A name without the differences of case and spacing. Accents, vowel signs and punctuation all count.

    The grading page has the same rule. It uses `lower`, not `casefold`, because a browser has only that.
    """
    return " ".join(normalize("NFC", name.lower()).split())
