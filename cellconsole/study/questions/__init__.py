"""Each kind of question that a protocol can ask, with its rule, wording and forecast.

`base.py` is the interface.
"""

from cellconsole.study.questions.acceptance.question import AcceptanceQuestion
from cellconsole.study.questions.base import Question
from cellconsole.study.questions.canary.question import CanaryQuestion
from cellconsole.study.questions.comparison.question import ComparisonQuestion
from cellconsole.study.questions.no_worse.question import NoWorseQuestion
from cellconsole.study.questions.race.question import RaceQuestion
from cellconsole.study.questions.screen import ScreenQuestion
from cellconsole.study.questions.task_guard.question import TaskGuard

# Every kind of question, in the order in which the results give their verdicts.
KINDS: tuple[type[Question], ...] = (
    RaceQuestion,
    CanaryQuestion,
    NoWorseQuestion,
    ComparisonQuestion,
    AcceptanceQuestion,
    ScreenQuestion,
    TaskGuard,
)
