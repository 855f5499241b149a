"""One module for each kind of question that a protocol can ask. `base.py` has what they all are."""

from cellconsole.study.questions.acceptance import AcceptanceQuestion
from cellconsole.study.questions.base import Question
from cellconsole.study.questions.canary import CanaryQuestion
from cellconsole.study.questions.comparison import ComparisonQuestion
from cellconsole.study.questions.no_worse import NoWorseQuestion
from cellconsole.study.questions.screen import ScreenQuestion

# In the order of their verdicts.
KINDS: tuple[type[Question], ...] = (
    CanaryQuestion,
    NoWorseQuestion,
    ComparisonQuestion,
    AcceptanceQuestion,
    ScreenQuestion,
)
