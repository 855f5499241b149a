"""The commands in the manual's pages on screening and shadows."""

import pytest

from tests.manual import run_page

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("page", "says"),
    [
        ("shadow.md", ["In 1 of 4 steps"]),
        ("screen.md", ["never certifies", "step-10k is rejected", "Plan for floor", "trials saved: about"]),
    ],
)
def test_the_commands_run(tmp_path, page, says):
    printed = run_page(page, tmp_path)
    assert [words for words in says if words not in printed] == []
