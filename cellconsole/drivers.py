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
from cellconsole.spec.model import Model as Settings
from cellconsole.spec.protocol import Policy
from cellconsole.spec.terms import Motion
from cellconsole.util.errors import Problem
from cellconsole.util.passwords import resolve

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
