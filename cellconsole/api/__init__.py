"""cellconsole from Python. The names in `__all__` are as stable as the commands.

    from cellconsole import api

    api.simulate("protocol.yaml", session="study", rates=[0.5, 0.8], seed=1)
    session = api.open_session("study")
    session.unblind(by="qa", reason="finished")
    print(session.results().verdict)

Every result has `to_dict()`, which equals what the command's `--json` prints. Whatever a user can put
right is a `ConsoleError`. Nothing here prints, and nothing moves a real robot.
"""

from cellconsole.api.amending import Proposal
from cellconsole.api.functions import analyze, history, plan, simulate, verify
from cellconsole.api.session import SessionStatus, StudySession, open_session
from cellconsole.archive.verify.findings import Findings
from cellconsole.external.recorded.results import PooledResults, RecordedResults
from cellconsole.pages.history import History
from cellconsole.results.gate import GateResult
from cellconsole.study.planning.forecast import StudyPlan
from cellconsole.study.shapes import Results
from cellconsole.util.errors import CheckError, ConsoleError, InputError, StillBlindError

__all__ = [
    "CheckError",
    "ConsoleError",
    "Findings",
    "GateResult",
    "History",
    "InputError",
    "PooledResults",
    "Proposal",
    "RecordedResults",
    "Results",
    "SessionStatus",
    "StillBlindError",
    "StudyPlan",
    "StudySession",
    "analyze",
    "history",
    "open_session",
    "plan",
    "simulate",
    "verify",
]
