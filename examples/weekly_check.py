"""Rehearse a study, and read its answer as a release script would: `python weekly_check.py FOLDER`."""

import sys
from pathlib import Path

from cellconsole import api

PROTOCOL = """
name: weekly
policies: [last-week, this-week]
tasks: [tray_load]
trials_per_task_per_condition: 40
no_worse: {margin: 0.2}
comparisons: none
"""

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
(protocol := folder / "protocol.yaml").write_text(PROTOCOL)
for question in api.plan(protocol).questions:
    print(f"{question.question}: passes {question.chance:.0%} of the time, in about {question.hours:.1f} h")

api.simulate(protocol, session=folder / "session", rates=[0.7, 1.0], seed=1)
session = api.open_session(folder / "session")
gate = session.gate(unblind_by="weekly check", allow_simulated=True)
failures = [row["ticket"] for row in session.trials() if row["success"] is False]
print(gate.headline, *session.results().verdict, f"Failures to look at: {', '.join(failures)}", sep="\n")
sys.exit(gate.exit_status)
