"""The blind through both stages of a study with a race, on the real console."""

import pytest

from tests.tui.test_blinding import THREE, secrets, tickets_and_clocks_aside, transcript  # noqa: F401

pytestmark = pytest.mark.slow
POLICIES = [*THREE, {"name": "Fjord-wq", "slot": 27183}]


async def test_nothing_shown_depends_on_the_hidden_order_or_on_the_pick(tmp_path):
    """Two blocks of the race, then a pair and a half of the confirmation."""
    protocol = {"policies": POLICIES, "race": {"trials": 6}}
    first, second = [
        await transcript(tmp_path / secret.decode(), secret, list("sffsfssfs"), **protocol)
        for secret in secrets(len(POLICIES), [], [1, 2, 4, 5])
    ]
    assert first == second
    shown = " ".join(screen for screen, _ in first)
    assert "Race: 3 of 3 still in, at most 5 trials left." in shown and "Confirming the pick" in shown
    assert not [policy for policy in POLICIES if policy["name"] in repr(first)]
