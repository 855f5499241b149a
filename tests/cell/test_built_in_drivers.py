"""The built-in drivers are found, given their settings and held to their roles as any other is."""

import pytest

from cellconsole.util.errors import InputError
from tests.cell import wirings as w


@pytest.mark.parametrize(
    ("wiring", "name", "key"), [(w.lerobot, "command", "commands"), (w.openpi, "openpi", "openpi")]
)
def test_each_is_given_its_part_of_the_cell_file_as_its_own_model(rig, wiring, name, key):
    keys = wiring(rig)
    driver = rig.open(keys).drivers[name]
    assert driver.settings == type(driver).Settings(**keys[key]) != type(driver).Settings()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"drivers": {"start": "openpi"}}, "drivers.start: the driver openpi cannot do this job"),
        ({"drivers": {"safety": "command"}}, "drivers.safety: the driver command cannot do this job"),
        ({"drivers": {"select": "fixtures"}}, "can only reset"),
        ({"drivers": {"select": "opnepi"}}, "Did you mean 'openpi'"),
        ({"drivers": {"select": "openpi"}, "settings": {"openpi": {"port": 1}}}, "under `openpi`"),
        ({"settings": {"manual": {"speed": 1}}}, "settings.manual.speed: unknown key"),
    ],
)
def test_a_wrong_job_or_setting_is_refused_at_its_key(rig, keys, said):
    with pytest.raises(InputError, match=said):
        rig.open(keys)
