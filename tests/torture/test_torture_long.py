import pytest

from tests.torture import long

pytestmark = pytest.mark.slow


def test_threads_and_open_files_stay_flat(tmp_path):
    assert long.play(tmp_path, 1, 24)["trials"] == 24
