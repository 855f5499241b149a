"""cellconsole from Python. The names in `__all__` are as stable as the commands.

    from cellconsole import api

    api.simulate("protocol.yaml", session="study", rates=[0.5, 0.8], seed=1)
    session = api.open_session("study")
    session.unblind(by="qa", reason="finished")
    print(session.results().verdict)

Every result has `to_dict()`, which equals what the command's `--json` prints. Whatever a user can put
right is a `ConsoleError`. Nothing here prints, and nothing moves a real robot.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cellconsole.api.amending import Proposal
    from cellconsole.api.analysis import analyze, write_analysis
    from cellconsole.api.checking import history, verify
    from cellconsole.api.examining import doctor
    from cellconsole.api.fleet_study import FleetStudy, create_fleet, open_fleet, sync_fleet
    from cellconsole.api.folders import Recovery, SessionList, recover, sessions
    from cellconsole.api.grading import (
        GradesImport,
        GradeStatus,
        GradingBundle,
        Prescored,
        export_bundle,
        grade_status,
        import_grades,
        prescore,
    )
    from cellconsole.api.planning import plan, plan_rates
    from cellconsole.api.screening import screen
    from cellconsole.api.session import SessionStatus, StudySession, open_session
    from cellconsole.api.shadowing import Shadowed, shadow
    from cellconsole.api.simulating import simulate
    from cellconsole.api.starting import new
    from cellconsole.api.study import OpenStudy, WrittenArchive
    from cellconsole.archive.verify.findings import Findings
    from cellconsole.cell.examination import Examination
    from cellconsole.external.recorded.results import PooledResults, RecordedResults
    from cellconsole.external.screening.results import Screened
    from cellconsole.pages.history import History
    from cellconsole.pages.report.content import Report
    from cellconsole.results.answer import StudyResults
    from cellconsole.results.gate import GateResult
    from cellconsole.study.doubts import Doubt
    from cellconsole.study.planning.forecast import StudyPlan
    from cellconsole.study.planning.two_rates import RatesPlan
    from cellconsole.study.shapes import Results
    from cellconsole.util.errors import CheckError, ConsoleError, InputError, StillBlindError

# Each module is imported when one of its names is first used, so that a command loads only what it needs.
_MODULES = {
    "api.amending": "Proposal",
    "api.checking": "history verify",
    "api.examining": "doctor",
    "api.fleet_study": "FleetStudy create_fleet open_fleet sync_fleet",
    "api.folders": "Recovery SessionList recover sessions",
    "api.analysis": "analyze write_analysis",
    "api.grading": (
        "GradesImport GradeStatus GradingBundle Prescored export_bundle grade_status import_grades prescore"
    ),
    "api.planning": "plan plan_rates",
    "api.screening": "screen",
    "api.session": "SessionStatus StudySession open_session",
    "api.shadowing": "Shadowed shadow",
    "api.simulating": "simulate",
    "api.starting": "new",
    "api.study": "OpenStudy WrittenArchive",
    "archive.verify.findings": "Findings",
    "cell.examination": "Examination",
    "external.recorded.results": "PooledResults RecordedResults",
    "external.screening.results": "Screened",
    "pages.history": "History",
    "pages.report.content": "Report",
    "results.answer": "StudyResults",
    "results.gate": "GateResult",
    "study.doubts": "Doubt",
    "study.planning.forecast": "StudyPlan",
    "study.planning.two_rates": "RatesPlan",
    "study.shapes": "Results",
    "util.errors": "CheckError ConsoleError InputError StillBlindError",
}
__all__ = [
    "CheckError",
    "ConsoleError",
    "Doubt",
    "Examination",
    "Findings",
    "FleetStudy",
    "GateResult",
    "GradeStatus",
    "GradesImport",
    "GradingBundle",
    "History",
    "InputError",
    "OpenStudy",
    "PooledResults",
    "Prescored",
    "Proposal",
    "RatesPlan",
    "RecordedResults",
    "Recovery",
    "Report",
    "Results",
    "Screened",
    "SessionList",
    "SessionStatus",
    "Shadowed",
    "StillBlindError",
    "StudyPlan",
    "StudyResults",
    "StudySession",
    "WrittenArchive",
    "analyze",
    "create_fleet",
    "doctor",
    "export_bundle",
    "grade_status",
    "history",
    "import_grades",
    "new",
    "open_fleet",
    "open_session",
    "plan",
    "plan_rates",
    "prescore",
    "recover",
    "screen",
    "sessions",
    "shadow",
    "simulate",
    "sync_fleet",
    "verify",
    "write_analysis",
]


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"cellconsole.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
