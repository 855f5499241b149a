"""Matching a device's reply."""

from fnmatch import fnmatchcase
from itertools import product

from cellconsole.cell.templates import matches


def spellings(letters, longest):
    return ["".join(each) for length in range(longest + 1) for each in product(letters, repeat=length)]


def test_a_star_matches_as_in_a_shell():
    for line, pattern in product(spellings("ab", 5), spellings("ab*", 5)):
        assert matches(line, pattern) == fnmatchcase(line, pattern), (line, pattern)


def test_nothing_else_is_special():
    assert matches("[OK]? 1", "[OK]? *")
    assert not matches("Ox 1", "[OK]? *")
