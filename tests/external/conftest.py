import pytest


@pytest.fixture
def rig(tmp_path):
    from tests.external.openpi_rig import Rig

    with Rig(tmp_path) as made:
        yield made
