"""What people call the columns of a result file. Names are in the form of `cells.key`."""

import re
from collections.abc import Sequence

from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.table import Table


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# No file has this column. It holds each row's sheet, heading, JSON key, title, or file below a folder.
TITLE = "table_title"

POLICY = _words("policy policy_name")
_MODEL = _words(
    "model model_name method checkpoint ckpt version variant agent algorithm algo policy_id model_id"
)
LIKELY_POLICY = (*_MODEL, "arm")
# Rows that differ in one of these are not pooled unasked, however evenly they were run.
PART_OF_POLICY = (*POLICY, *_MODEL, "epoch", "iteration")
TASK = _words("task task_name skill task_id")
CONDITION = _words("condition scenario")
PAIR = _words("pair pair_id pair_index block block_id round initial_state init_state start_state")

OUTCOME = _words(
    "success is_success succeeded successful task_success episode_success binary_success passed pass "
    "pass_fail success_fail success_y_n success_0_1 success_1_0 outcome result operator_result verdict "
    "metrics_success metrics_is_success result_success info_success info_is_success successes_trials "
    "strict_success success_strict lenient_success relaxed_success human_success real_success sim_success"
)
SCORE = _words("score progress task_progress partial partial_success partial_credit")
WORDED = _words("code status")  # In figures, 0 may be a success.
SUCCESSES = _words("successes n_success n_successes num_success num_successes success_count passes")
RATE = _words("success_rate pc_success success_pct success_percent rate sr")
TRIALS = _words(
    "trials n_trials num_trials total_trials episodes n_episodes num_episodes rollouts n_rollouts "
    "num_rollouts attempts n total"
)
FAILURES = _words("failures n_failures num_failures failure_count fails fail failure failed")
FREQUENCY = (*TRIALS, *_words("count counts freq frequency size"))
OTHER_ENDINGS = _words("timeouts timeout timed_out partial partials crashes errors")

SIDES = (("a", "b"), ("1", "2"), ("left", "right"))
SIDE_OUTCOME = _words("success binary binary_success outcome result partial score progress")
PREFERENCE = _words("preference preferred winner")

STATUS = _words("status validity phase")
VALID = _words("valid is_valid counted include included")
INVALID = _words("invalid void voided excluded exclude discard discarded practice warmup warm_up")

TRIAL_NUMBER = _words(
    "trial trial_id episode episode_id episode_index episode_idx episode_ix rollout rollout_id"
)
BATCH = _words("seed run run_id shard date day session batch")
# The columns that hold no policy's outcomes, whatever their cells look like.
BOOKKEEPING = {
    *_words("index idx id key no nr number unnamed_0 time timestamp duration seconds steps notes note"),
    *_words("comment comments operator simulated total mean average avg overall"),
    *(*TASK, *CONDITION, *PAIR, *STATUS, *VALID, *INVALID, *TRIAL_NUMBER, *BATCH, TITLE),
}

# The rest are words within a heading.
_RESULT = {*OUTCOME, *SCORE, *SUCCESSES, *RATE, *PREFERENCE} - {"rate"}
_RATE = {*_words("rate sr pc pct percent percentage ratio fraction share accuracy")}
_MEASUREMENT = {
    *_words("time duration seconds sec s ms step steps frame t length len reward rewards return score"),
    *_words("progress distance error force latency std stderr se ci low high lower upper mean avg average"),
    *_words("min max count retries interventions collisions milestones ending veto stop help slow corrected"),
}
_RECORD = {
    *_words("key timestamp trial episode rollout order label ticket note notes comment"),
    *_words("comments reason why video path file url grader rater annotator metric measure stage phase"),
    *(*BATCH, *TRIALS, *FAILURES, *_RESULT, *_RATE),
}
_STAGE = re.compile(
    r"(reach|approach|grasp|grip|pick|lift|move|transport|place|insert|seat|release|drop|slip|collision"
    r"|contact|safe|timeout|strict|lenient|partial|full|final|stage|phase|subtask|milestone|real|sim)"
    r"(p?e?d|s|\d+)?"
)
_POLICY_WORD = re.compile(
    r"(?<![^_])(?:(?:old|new|newer|base|baseline|incumbent|candidate|challenger|control|treatment|ours|theirs"
    r"|before|after|previous|current|policy|model|ckpt|checkpoint|version|variant|small|medium|large|scratch"
    r"|pretrained|(?:fine)?tuned|zeroshot|single|multi(?:task)?|pi|rt|act|bc|dp|rl|ppo|sac|diffusion|octo"
    r"|[a-z]*vla|gr[0o]+t)\d*(?:_(?:\d+k?|[a-z])$)?|[pv]\d+|^[a-h]$)(?![^_])"
)


def called(table: Table, names: Sequence[str]) -> list[int]:
    """The places of the columns that have one of these names, in the order of the names."""
    keys = set(map(key, table.header))
    return [at for name in names if name in keys and (at := table.find(name)) is not None]


def named_by(table: Table, flag: str, names: Sequence[str]) -> list[int]:
    """The columns that a flag names."""
    places = []
    for name in names:
        for part in [name] if table.find(name) is not None else name.split(","):
            if (at := table.find(part.strip())) is None:
                raise InputError(f"{table.path} has no column {part!r} for {flag}. {column_list(table)}")
            places.append(at)
    return list(dict.fromkeys(places))


def column_list(table: Table) -> str:
    names = [name[:40] for name in table.header[:40] if name not in ("", TITLE)]
    return f"Its columns are {', '.join(names)}."


def words_of(heading: str) -> set[str]:
    """Its words, and the whole of it."""
    return {key(heading), *key(heading).split("_")}


def speaks_of_results(heading: str) -> bool:
    return not _RESULT.isdisjoint(words_of(heading))


def is_rate(heading: str) -> bool:
    return "%" in heading or not _RATE.isdisjoint(words_of(heading))


def is_measure(heading: str) -> bool:
    """Whether it names a stage of a trial or something measured in one, such as `grasp` or `time`."""
    return any(word in _MEASUREMENT or _STAGE.fullmatch(word) for word in words_of(heading))


def is_setting(heading: str) -> bool:
    """Whether it may say how a trial was set up, and does not just record what happened."""
    return words_of(heading).isdisjoint(_RECORD | _MEASUREMENT)


def policy_words(name: str) -> tuple[str, ...]:
    """The parts of a name by which policies are called: `baseline`, `v2`, `model_a`, or a lone `A`."""
    return tuple(_POLICY_WORD.findall(key(name)))
