import pytest

from tests.torture.fleet import run

pytestmark = pytest.mark.slow


def test_no_block_is_lost_or_counted_twice(tmp_path):
    counts = run(tmp_path, 1, studies=1, blocks=12)
    assert counts["kills"] + counts["links cut"] + counts["server crashes"] > 2
