import pytest

from tests.torture.losses import FAULTS, lose

pytestmark = pytest.mark.slow


def test_a_session_goes_on_after_losing_its_end_or_its_folder(tmp_path):
    counts = lose(tmp_path, 1, FAULTS)
    assert counts["logs rolled back"] == counts["last lines damaged"] == counts["folders moved"] == 1
    assert counts["clip files unchanged"] >= 4
