"""Attachments for a session that `play` runs, kept by the console's own collector."""

import os
from unittest.mock import patch

import numpy as np

from cellconsole.runner import collector


def attach(order, name, content):
    """Write a file as the robot's side does, and date it as long finished."""
    (path := order.attachments / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (1e9, 1e9))
    return path


def collect(session):
    """As a console does that is opened and closed, without its wait for late files."""
    for ticket in session.state.attempts:
        (session.folder.incoming / ticket).mkdir(parents=True, exist_ok=True)
    with patch.object(collector, "GRACE", 0):
        collector.Collector(session).close()


def as_csv(**columns):
    rows = np.column_stack(list(columns.values()))
    return (
        "\n".join([",".join(columns), *(",".join(map(repr, row)) for row in rows.round(4).tolist())]) + "\n"
    )
