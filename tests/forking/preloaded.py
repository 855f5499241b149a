"""What the fork server does once for all its processes."""

from importlib import import_module

from cellconsole.cli.commands import command_line
from cellconsole.session import log, status
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Protocol

command_line()
for name in (
    "api.checking",
    "api.examining",
    "api.fleet",
    "api.fleet_study",
    "api.analysis",
    "api.grading",
    "api.planning",
    "api.screening",
    "api.shadowing",
    "api.simulating",
    "api.simulation",
    "api.starting",
    "archive.verify.archive",
    "cell.assembly",
    "cli.console",
    "video.capture",
):
    import_module(f"cellconsole.{name}")
import_module("scipy.stats")
log._adapter()
status._adapter()
for model in (CellFile, Protocol):
    model.model_rebuild(force=True)
