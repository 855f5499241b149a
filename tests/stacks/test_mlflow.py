"""The example that logs a session to MLflow, against a local SQLite store."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.measurements.measured_sessions import FORCE, play_measured, unblinded
from tests.sessions import new_session

pytestmark = pytest.mark.stacks
SCRIPT = Path(__file__).parents[2] / "examples" / "log_to_mlflow.py"


def test_the_store_gets_the_answer_the_trials_and_the_report_once_unblinded(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    play_measured(session := new_session(tmp_path, measurements=[FORCE]), lambda order: {"peak_force": 31})
    store = f"sqlite:///{tmp_path}/mlflow.db"
    command = [sys.executable, SCRIPT, session.folder.path, store]
    blind = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "is still blind" in blind.stderr and not (tmp_path / "mlflow.db").exists()

    results = unblinded(session).results()
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    client = mlflow.MlflowClient(store)
    runs = {
        run.info.run_name: run
        for run in client.search_runs([client.get_run(done.stdout.strip()).info.experiment_id])
    }
    assert runs["session"].data.tags["decision"] == "difference"
    candidate = runs["candidate"].data
    assert candidate.tags["gate"] == results.judgement("candidate").result
    assert (candidate.metrics["successes"], candidate.metrics["peak_force_worst"]) == (
        results.policies[1].successes,
        31,
    )
    kept = Path(client.download_artifacts(runs["session"].info.run_id, "", str(tmp_path)))
    assert json.loads((kept / "results.json").read_text()) == results.to_dict()
    with (kept / "trials.csv").open() as table:
        assert len(list(csv.DictReader(table))) == results.attempts["total"]
    assert "Verdict on study" in (kept / "report.html").read_text()
