import pytest

from tests.devices.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made
