"""Protocols as people write them."""

from pathlib import Path

import pytest

from cellconsole.spec.plan import load_plan
from cellconsole.util.errors import InputError

CLEAN = """name: study
policies:
  - {name: incumbent, slot: 1}
  - {name: candidate, slot: 2}
tasks: [tray]
trials_per_task_per_condition: 50
"""
CLAUSE = """tasks: [tray]
conditions:
  - {lighting: dim, part: sku_a}
trials_per_task_per_condition: 50
stopping_rule: fixed
pass_rule: {statistic: wilson_lower_bound, confidence: 0.95, threshold: 0.80}
scoring: {grader: independent, qa_rescore_fraction: 0.25, max_grader_discrepancy: 0.05}
artifacts: [per_rollout_log, rubric_scores, qa_discrepancy, wilson_bounds]
"""
HEAD = CLEAN[: CLEAN.index("tasks")]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, rubric=None):
        Path("p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        if rubric:
            Path("r.md").write_bytes(rubric.encode())
        return load_plan(Path("p.yaml"))

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "# A title\n\n---\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("tasks", "Tasks").replace("trials_per_task_per", "Trials per task-per"),
        CLEAN + "display: Masked\nformat: 1\n",
    ],
    ids=["byte-order mark", "CRLF", "title and blank lines", "letter case", "defaults"],
)
def test_a_file_as_people_save_it_is_the_same_protocol(load, saved):
    assert load(saved).protocol == load(CLEAN).protocol


def test_a_pasted_acceptance_clause_loads_unchanged(load):
    pasted = "acceptance:\n" + "".join(f"  {line}\n" for line in CLAUSE.splitlines())
    assert load(HEAD + pasted).protocol == load(HEAD + CLAUSE).protocol
    with pytest.raises(InputError, match=r"p.yaml:11: pass_rule.threshold: must be less than 1"):
        load(HEAD + pasted.replace("0.80", "80"))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (CLEAN + "stoping_rule: fixed", "p.yaml:7: stoping_rule: unknown key. Did you mean 'stopping_rule'?"),
        (
            CLEAN.replace("slot: 2", "solt: 2"),
            "p.yaml:4: policies[2].solt: unknown key. Did you mean 'slot'?",
        ),
        (CLEAN + "display: hidden", "p.yaml:7: display: must be 'masked', 'sealed' or 'open', not 'hidden'."),
        (CLEAN + "alpha: 5%", "p.yaml:7: alpha: must be a number, not '5%'. Write 0.05."),
        (CLEAN + "alpha:", "p.yaml:7: alpha: the value is empty."),
        (CLEAN + "name: again", "p.yaml:7: not valid YAML: found duplicate key"),
        (CLEAN.replace("  - {name: cand", "\t- {name: cand"), "p.yaml:4: not valid YAML"),
        (CLEAN.replace("candidate", "Incumbent"), "p.yaml:4: policies[2]: has the same name"),
        (CLEAN.replace("[tray]", "tray"), "p.yaml:5: tasks: expected a list."),
        (HEAD, "p.yaml:1: the key 'tasks' is missing. Add it."),
        (CLEAN + "endpoint: milestones", "p.yaml:7: endpoint: needs a rubric"),
        (CLEAN + "scoring: {rubric: gone.md}", "p.yaml:7: scoring.rubric: gone.md: cannot read"),
        (CLEAN + "conditions: [{start_state: nominal}]", "needs start_states on every task"),
        (CLEAN + "format: 2", "p.yaml:7: format: must be 1"),
        (CLEAN.replace("50", "10001"), "20,002 trials in all is over the limit of 20,000"),
        (CLEAN.encode("utf-16"), "p.yaml:1: not UTF-8 text. Save the file as UTF-8."),
        ("", "p.yaml:1: the file is empty."),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_remedy(load, written, message):
    with pytest.raises(InputError) as raised:
        load(written)
    assert message in str(raised.value)


def test_a_rubrics_front_matter_gives_its_questions(load):
    rubric = "\ufeff---\r\nversion: 3\r\nmilestones: [reach, grasp]\r\n---\r\nThe part is in the tray.\r\n"
    plan = load(CLEAN + "scoring: {rubric: r.md}", rubric)
    assert (plan.rubric.text, plan.rubric.asks.milestones) == ("The part is in the tray.", ("reach", "grasp"))
    assert plan.files["rubric.md"] == rubric.encode()
    with pytest.raises(InputError, match=r"r.md:3: milestone: unknown key"):
        load(CLEAN + "scoring: {rubric: r.md}", rubric.replace("milestones", "milestone"))
