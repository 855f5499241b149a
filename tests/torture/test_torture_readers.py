"""The short forms of the fuzzing and of the limits."""

import pytest

from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError
from tests.support import need
from tests.torture import limits
from tests.torture.children import in_child
from tests.torture.fuzz import fuzz

pytestmark = pytest.mark.slow


def test_damaged_files_give_a_result_or_a_clear_error(tmp_path):
    counts, failures = in_child(fuzz, tmp_path, 1, 80)
    assert failures == []
    assert len(counts) == 12  # Each of six readers both read and refused some.


def test_protocols_past_a_limit_are_refused(tmp_path):
    for _, (_, path), words in limits.protocols(tmp_path):
        with pytest.raises(InputError, match=words):
            load_plan(path)


def test_endless_files_are_refused_in_little_memory(tmp_path):
    need("prlimit")
    for _, arguments, words in limits.records(tmp_path):
        limits.refused(arguments, words)
