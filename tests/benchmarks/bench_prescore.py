"""Pre-scoring the physics cell's footage, whose true outcomes the simulation knows.

It needs `make stacks`.
"""

import os
import random
import time

import numpy as np

from cellconsole.grading.prescore.fitting import held_out_chances
from cellconsole.grading.prescore.images import DEFAULT_MODEL, ImageModel
from cellconsole.grading.prescore.stored import CONFIDENT
from cellconsole.spec.protocol import Policy
from cellconsole.video.encode import encode
from cellconsole.video.interfaces import Frame
from cellconsole.video.picture import to_planes
from tests.benchmarks.measuring import scratch, show
from tests.torture.size import scaled

PAIRS, DRAWS = max(scaled(60), 20), scaled(40)


def footage(home):
    """Each clip is the episode's first and last frame, encoded as the recorder does it."""
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    from cellconsole.cell.drivers.pick_and_place import PickAndPlace, scripted

    env = PickAndPlace()
    for trial in range(2 * PAIRS):
        seen, _ = env.reset(seed=trial // 2)
        act, pictures = (
            scripted(Policy(name="p", settings=f"noise_mm={(25, 8)[trial % 2]}"), trial),
            [env.render()],
        )
        info, over = {}, False
        while not (over or info.get("success")):
            seen, _, _, over, info = env.step(act(seen))
        first, last = (
            Frame(at, to_planes(each[..., ::-1].copy())) for at, each in enumerate([*pictures, env.render()])
        )
        encode(home / f"{trial}.mp4", first, [last], 0)
        yield home / f"{trial}.mp4", bool(info["success"])
    env.close()


def main():
    model, draw = ImageModel(DEFAULT_MODEL, download=True), random.Random(1)
    with scratch() as home:
        clips, truth = zip(*footage(home), strict=True)
        began = time.monotonic()
        features, truth = np.stack(list(map(model.describe, clips))), np.array(truth)
        show("a clip, on two cores", (time.monotonic() - began) / len(clips), "s", 2)
    blocks, agreed, found, disputed = np.arange(2 * PAIRS) // 2, [], [], []
    for _ in range(DRAWS):
        some = np.isin(blocks, draw.sample(range(PAIRS), 20))
        agreed.append(
            np.mean((held_out_chances(features[some], truth[some], blocks[some]) >= 0.5) == truth[some])
        )
        wrong = np.isin(np.arange(len(truth)), draw.sample(range(len(truth)), len(truth) // 20))
        chances = held_out_chances(features, truth != wrong, blocks)
        flagged = np.where(truth != wrong, 1 - chances, chances) >= CONFIDENT
        found.append(flagged[wrong].mean())
        disputed.append(flagged.mean())
    print(f"{truth.sum()} successes in {len(truth)} trials. Means of {DRAWS} draws:")
    show("held-out disagreement, from 40 scored trials", 100 - 100 * np.mean(agreed), "%", 5)
    show("planted wrong scores that are missed", 100 - 100 * np.mean(found), "%", 20)
    show("trials disputed", 100 * np.mean(disputed), "%", 10)
