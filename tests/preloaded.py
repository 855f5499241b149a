"""What `forking.py` does once for all its processes."""

from importlib import import_module

from cellconsole.cli.commands import command_line
from cellconsole.session.log import _adapter
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Protocol

command_line()
for name in (
    "api.checking",
    "api.fleet_study",
    "api.analysis",
    "api.grading",
    "api.planning",
    "api.simulating",
    "api.fleet",
    "api.simulation",
    "cell.assembly",
    "archive.verify.archive",
    "video.capture",
):
    import_module(f"cellconsole.{name}")
import_module("scipy.stats")
_adapter()
for model in (CellFile, Protocol):
    model.model_rebuild(force=True)
