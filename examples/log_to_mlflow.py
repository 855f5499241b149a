"""Log an unblinded session to MLflow: `python log_to_mlflow.py SESSION sqlite:///mlflow.db`.

It needs `pip install mlflow-skinny`, and for a SQLite store `sqlalchemy` and `alembic` too.
"""

import csv
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole import api

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # MLflow would report its use to its makers.
import mlflow

folder, store = sys.argv[1:]
session = api.open_session(folder)
results = session.results()  # It raises StillBlindError while the session is blind, so nothing leaks.

mlflow.set_tracking_uri(store)
mlflow.set_experiment(results.name)
with mlflow.start_run(run_name=session.path.name) as run, TemporaryDirectory() as scratch:
    mlflow.set_tags({"decision": results.decision, "simulated": results.simulated, "head": results.head})
    mlflow.log_dict(results.to_dict(), "results.json")
    session.report(Path(scratch, "report.html"))
    with Path(scratch, "trials.csv").open("w", encoding="utf-8", newline="") as file:
        trials = session.trials()
        table = csv.DictWriter(file, trials[0] if trials else ())
        table.writeheader()
        table.writerows(trials)
    mlflow.log_artifacts(scratch)

    # One child run for each policy, so that MLflow can compare a checkpoint with those of other weeks.
    gate = {judged.candidate: judged.result for judged in results.gate}
    for place, policy in enumerate(results.policies):
        metrics = {"successes": policy.successes, "trials": policy.trials}
        metrics["wilson_low"], metrics["wilson_high"] = policy.wilson
        for found in results.measurements:
            own = found.policies[place]
            metrics |= {f"{found.name}_median": own.median, f"{found.name}_worst": own.worst}
        with mlflow.start_run(run_name=policy.name, nested=True):
            mlflow.set_tag("gate", gate.get(policy.name, "baseline"))
            mlflow.log_params({"checkpoint": policy.checkpoint, "sha256": policy.sha256})
            mlflow.log_metrics({name: value for name, value in metrics.items() if value is not None})
print(run.info.run_id)
