import pytest

from tests.torture.disk import fill
from tests.torture.spaces import can_mount

pytestmark = pytest.mark.slow


def test_the_session_goes_on_after_a_full_disk_at_every_kind_of_write(tmp_path):
    counts = fill(tmp_path, 1, mounted=can_mount(tmp_path))
    assert counts["clips cut short or lost"] >= 2
