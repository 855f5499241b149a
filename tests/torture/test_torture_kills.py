import pytest

from tests.torture.kills import kill
from tests.torture.zygote import Zygote

pytestmark = pytest.mark.slow


def test_a_killed_console_loses_no_trial_and_repeats_no_episode(tmp_path):
    with Zygote() as zygote:
        counts = kill(zygote, tmp_path, 1, 8)
    assert counts["kills"] == 8
    assert counts["trials"] >= 2
