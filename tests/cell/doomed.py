"""A console that begins one motion and is then killed: FOLDER MOTION [policy arguments]."""

import json
import sys
from pathlib import Path
from threading import Event

from cellconsole.cell.assembly import assemble
from cellconsole.spec.wiring import load_wiring
from tests.cell.orders import order_for, policies

folder, motion = Path(sys.argv[1]), sys.argv[2]
both = policies(folder, *sys.argv[3:])
cell, order = assemble(load_wiring(folder / "cell.yaml"), both, folder / "sealed", len), order_for(both[0])
assert not cell.connect()
if motion == "episode":
    cell.select(order, Event())
print(json.dumps(receipt := cell.reserve(motion)), flush=True)
if motion == "episode":
    cell.run(order, receipt, Event(), lambda at=None: None)
else:
    cell.reset(order, receipt, Event())
