"""Matching a device's reply."""

from fnmatch import fnmatchcase
from itertools import product

from cellconsole.cell.templates import fill, matches, says
from cellconsole.spec.typed import TypedFloat


def spellings(letters, longest):
    return ["".join(each) for length in range(longest + 1) for each in product(letters, repeat=length)]


def test_a_star_matches_as_in_a_shell():
    for line, pattern in product(spellings("ab", 5), spellings("ab*", 5)):
        assert matches(line, pattern) == fnmatchcase(line, pattern), (line, pattern)


def test_nothing_else_is_special():
    assert matches("[OK]? 1", "[OK]? *")
    assert not matches("Ox 1", "[OK]? *")


def test_a_line_may_follow_a_progress_bar_but_not_other_words():
    bars = [
        "100%|██████| 3/3 [00:01<00:00, 2.9it/s]",
        "[=====>] 3/3]  ",
        "Loading 100% ",
        "Loading...",
        "7/7",
    ]
    assert [bar for bar in bars if not says(f"{bar}ready", "ready")] == []
    others = ["not ready", "already", "[camera] ready", "1/2 ready", "50% ready", "[####] 40%: not ready"]
    assert [line for line in others if says(line, "ready")] == []


def test_a_number_is_filled_in_as_it_was_typed_but_never_with_an_exponent():
    values = {"firmware": TypedFloat(1.1).typed_as("1.10"), "step": TypedFloat(1e-5).typed_as("1e-5")}
    assert fill("{firmware} {step}", values) == "1.10 0.00001"
