"""Building a driver by its name. The built-in ones and those of other packages all come this way."""

from dataclasses import replace

from cellconsole.cell.driver import ROLES, Driver, Setup
from cellconsole.spec.cellfile import JOBS
from cellconsole.spec.installed import installed_drivers


def build_driver(name: str, setup: Setup) -> Driver:
    """Find its class by the entry points, and check its settings and its jobs. Raises InputError."""
    wiring = setup.wiring
    kind: type[Driver] = installed_drivers()[name].load()
    driver = kind.create(replace(setup, settings=wiring.settings_of(name, kind.Settings)))
    for job in (job for job in JOBS if wiring.cell.driver(job) == name):
        if not isinstance(driver, ROLES[job]):
            driver.close()
            message = f"the driver {name} cannot do this job. Choose another."
            raise wiring.document.error(message, "drivers", job)
    return driver
