"""What a driver in another package imports. The names in `__all__` are as stable as the commands.

Subclass the roles that the driver takes, and register the class under the entry-point group
`cellconsole.drivers`. `cellconsole.testing` checks it.
"""

from cellconsole.cell.driver import Driver, ReportsSafety, ResetsScene, RunsEpisodes, SelectsPolicy, Setup
from cellconsole.cell.interfaces import (
    DeviceError,
    Episode,
    Order,
    PolicyNotLoaded,
    Reading,
    Receipt,
    Started,
)
from cellconsole.errors import Problem
from cellconsole.passwords import resolve
from cellconsole.spec.model import Model as Settings
from cellconsole.spec.protocol import Policy
from cellconsole.spec.terms import Motion

__all__ = [
    "DeviceError",
    "Driver",
    "Episode",
    "Motion",
    "Order",
    "Policy",
    "PolicyNotLoaded",
    "Problem",
    "Reading",
    "Receipt",
    "ReportsSafety",
    "ResetsScene",
    "RunsEpisodes",
    "SelectsPolicy",
    "Settings",
    "Setup",
    "Started",
    "resolve",
]
