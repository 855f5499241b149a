import pytest

from tests.torture.freezes import FAULTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", FAULTS)
def test_a_frozen_console_moves_nothing_late_and_blames_no_policy(tmp_path, fault):
    fault(tmp_path, 2.5)
