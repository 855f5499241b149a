"""What people call their columns, and how they write an outcome. Names are in the form of `cells.key`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from cellconsole.util.tables.cells import key, number


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


POLICY = _words("policy policy_name")
MAYBE_POLICY = _words(
    "model model_name arm method checkpoint ckpt version variant agent algorithm algo policy_id model_id"
)
OUTCOME = _words(
    "success is_success succeeded successful task_success episode_success binary_success passed pass "
    "pass_fail success_fail success_y_n success_0_1 success_1_0 outcome result operator_result verdict"
)
MAYBE_OUTCOME = _words("score progress task_progress partial partial_success partial_credit code")
TASK = _words("task task_name skill task_id")
CONDITION = _words("condition scenario")
PAIR = _words("pair pair_id pair_index block block_id round initial_state init_state start_state")
TRIALS = _words(
    "trials n_trials num_trials total_trials episodes n_episodes num_episodes rollouts n_rollouts "
    "num_rollouts attempts n total"
)
SUCCESSES = _words("successes n_success n_successes num_success num_successes success_count passes")
FAILURES = _words("failures n_failures num_failures failure_count fails fail failure failed")
RATE = _words("success_rate pc_success success_pct success_percent rate sr")
RATE_WORDS = _words("rate sr pc pct percent percentage ratio fraction share accuracy")
VAGUE_TRIALS = _words("attempts n total")  # A row for one trial may have these too.
TRIAL_NUMBER = _words("trial trial_id episode episode_id episode_index episode_idx rollout rollout_id")
REPEAT = _words("seed run shard date day")  # They tell apart batches of like trials.
OTHER_ENDINGS = _words("timeouts timeout timed_out partial partials crashes errors")
STATUS = _words("status validity")
VALID = _words("valid is_valid counted")
INVALID = _words("invalid void voided excluded exclude practice warmup warm_up")
PREFERENCE = _words("preference preferred winner")
SIDES = (("a", "b"), ("1", "2"), ("left", "right"))
SIDE_OUTCOME = _words("success binary binary_success outcome result partial score progress")
NO_POLICY = (
    *_words(
        "index idx id no nr number trial trial_id episode episode_index rollout run seed unnamed_0 date time "
        "timestamp duration seconds steps notes note comment comments operator simulated total mean average"
    ),
    *(*TASK, *CONDITION, *PAIR, *STATUS, *VALID, *INVALID),
)
RESULTS = {*OUTCOME, *MAYBE_OUTCOME, *SUCCESSES, *RATE, *PREFERENCE} - {"code", "rate"}

# Words within a heading: those that name a policy, and those that name a stage, a task or a kind of success.
_POLICY_WORD = re.compile(
    r"(old|new|newer|base|baseline|incumbent|candidate|challenger|control|treatment|ours|theirs|before|after"
    r"|previous|current|policy|model|ckpt|checkpoint|version|variant|small|medium|large|scratch|pretrained"
    r"|(fine)?tuned|zeroshot|single|multi(task)?|pi|rt|act|bc|dp|rl|ppo|sac|diffusion|octo|\w*vla|gr[0o]+t)\d*"
    r"|[pv]\d+"
)
_MEASURE = re.compile(
    r"(reach|approach|grasp|grip|pick|lift|move|transport|place|insert|seat|release|drop|slip|open|close"
    r"|collision|collide|contact|safe|timeout|strict|lenient|partial|full|final|stage|phase|subtask|milestone"
    r"|skill|condition|scenario|real|sim|seen|unseen|train|test|ood)(p?e?d|s|\d+)?|task\d+|\d"
)
_MEASUREMENT = _words(
    "time duration seconds sec s ms steps length len reward rewards return score progress distance error "
    "force latency std stderr se ci low high lower upper mean avg average min max count retries "
    "interventions collisions milestones ending veto stop help slow corrected successes trials"
)
_BOOKKEEPING = _words(
    "id idx index seed date day timestamp trial episode rollout run shard order label ticket note notes "
    "comment comments reason why video path file url"
)
_NO_SETTING = {"trials", *_BOOKKEEPING, *RESULTS, *RATE_WORDS, *FAILURES}

_YES = {*_words("true t yes y success successful succeeded succeed s pass passed ok wahr vrai ✓ ✔ ✅")}
_NO = {
    *_words("false f no n failure fail failed unsuccessful nok ng timeout timed_out time_out falsch faux"),
    *_words("✗ ✘ ❌"),
}
_INVALID = {*_words("invalid void voided excluded discarded skipped not_run pending practice")}
_MISSING = {"", "-", "–", "—", *_words("n_a na nan null")}
_SIMULATION = {*_words("sim simulation simulated simulator mujoco isaac isaac_sim gazebo")}
_REAL = {*_words("real real_world real_robot robot hardware physical")}
_TIE = {*_words("tie tied draw equal same both neither tie_bothbad")}
_TOTALS = re.compile(
    r"(grand_|sub_?)?totals?(_.+)?|.+_total|overall(_.+)?|sum|mean|average|avg|success_rate"
    r"|all(_(tasks|conditions|policies))?"
)
_SUM_WORDS = {
    *_words("grand sub subtotal subtotals total totals overall sum mean average avg success rate all")
}
_SUM_WORDS |= {*_words("of tasks conditions policies trials")}

_OUT_OF = re.compile(r"(\d{1,14}) ?(?:/|of|out of) ?(\d{1,14})")
_PERCENTAGE = re.compile(r"[\d.,]+ ?%")

# In place of a score from 0 to 1.
UNKNOWN, BLANK, VOID = -1.0, -2.0, -3.0


@lru_cache(maxsize=4096)
def _word(cell: str) -> str:
    return key(cell.casefold()) or cell.replace("\ufe0f", "")


def score(cell: str, success: Collection[str] = ()) -> float:
    """Given the values that mean success, every other one is a failure."""
    if not success and cell[:2] == "0." and cell[2:].isdecimal():  # A million of these may all differ.
        return float(cell)
    value = number(cell)
    if success and any(
        cell.casefold() == each.casefold() or (value is not None and value == number(each))
        for each in success
    ):
        return 1.0
    if value is not None:
        return 0.0 if success else value if 0 <= value <= 1 else UNKNOWN
    word = _word(cell)
    if word in _MISSING:
        return BLANK
    if word in _INVALID:
        return VOID
    return 0.0 if success or word in _NO else 1.0 if word in _YES else UNKNOWN


def doubtful_letter(successes: Collection[str]) -> str | None:
    """Beside another word for success, T may be a timeout and S a slip."""
    if len({_word(cell)[:1] for cell in successes}) < 2:
        return None
    return next((cell for letter in "ts" for cell in successes if _word(cell) == letter), None)


def is_plain(cell: str) -> bool:
    return number(cell) is not None or _word(cell) in ("true", "false")


def is_tie(cell: str) -> bool:
    return _word(cell) in _TIE or cell == "="


def is_totals(cell: str) -> bool:
    return cell[:1].isalpha() and bool(_TOTALS.fullmatch(_word(cell)))


def is_only_totals(cell: str) -> bool:
    """Unlike "total recall", which may be a task."""
    return _SUM_WORDS.issuperset(_word(cell).split("_"))


def is_other_success(heading: str) -> bool:
    """Such as `strict_success`: another standard for the same trials."""
    spoken = {*key(heading).split("_")}
    return "success" in spoken and not spoken.isdisjoint(_words("strict lenient relaxed human real sim"))


def names_policy(name: str) -> bool:
    """Whether it has a word that policies are called by, or is a lone letter such as A."""
    spoken = key(name).split("_")
    return any(map(_POLICY_WORD.fullmatch, spoken)) or key(name) in {*"abcdefgh"}


def is_simulation(cell: str) -> bool:
    return _word(cell) in _SIMULATION


def is_real(cell: str) -> bool:
    return _word(cell) in _REAL


def is_measure(word: str) -> bool:
    return bool(_MEASURE.fullmatch(word))


def is_measurement(heading: str) -> bool:
    return not {*key(heading).split("_")}.isdisjoint(_MEASUREMENT)


def is_no_setting(heading: str) -> bool:
    """Whether the column is named as a record of the outcome or of the run, and not of what was set up."""
    return key(heading) in TRIALS or not _NO_SETTING.isdisjoint(key(heading).split("_"))


@dataclass(frozen=True)
class Tally:
    successes: int
    trials: int
    partial: tuple[float, ...] = ()  # The scores between 0 and 1 among those trials.


def tally(cell: str) -> Tally | None:
    """The trials in a cell such as `14/30`, `14 of 30 (47%)`, `[1, 0, 1]` or `[0.25, 1]`."""
    if cell.startswith("[") and cell.endswith("]"):
        scores = [score(each.strip("'\"")) for each in re.split(r"[\s,;]+", cell[1:-1].strip())]
        counted = [value for value in scores if value not in (BLANK, VOID)]
        partial = tuple(value for value in counted if 0 < value < 1)
        return None if UNKNOWN in counted else Tally(counted.count(1), len(counted), partial)
    found = _OUT_OF.fullmatch(_PERCENTAGE.sub("", cell[:80]).strip("()[]=* "))
    return Tally(int(found[1]), int(found[2])) if found else None
