"""Meta-World's pick-and-place task and its scripted policy: what the physics cell runs by default."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np
from metaworld.envs import SawyerPickPlaceEnvV3
from metaworld.policies import SawyerPickPlaceV3Policy

from cellconsole.drivers import Policy

_STEPS = 240  # Three seconds. A success takes about one.
_OPEN = 0.8  # The gripper's width.
_REACH_MM = {"x_mm": 100, "y_mm": 50}


class PickAndPlace(gymnasium.Wrapper):  # type: ignore[misc]
    """`x_mm` and `y_mm` in a start state place the puck. The seed places the goal."""

    def __init__(self) -> None:
        env = SawyerPickPlaceEnvV3()
        env._partially_observable, env._set_task_called, env._freeze_rand_vec = False, True, True
        vars(env).pop("sawyer_observation_space", None)  # The cached one hides the goal.
        env.max_path_length = _STEPS
        super().__init__(env)
        # Without shadows, reflections and multisampling, a frame takes a sixth of the time.
        env.model.vis.quality.offsamples = 0
        self._renderer, self._view = mujoco.Renderer(env.model, 360, 480), mujoco.MjvCamera()
        for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._renderer.scene.flags[flag] = False
        self._view.lookat[:], self._view.distance = (0, 0.75, 0.13), 0.75
        self._view.azimuth, self._view.elevation = -160, -20

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        draw, given = np.random.default_rng(seed), options or {}
        x, y = (
            np.clip(float(given.get(key, draw.uniform(-most, most))), -most, most) / 1000
            for key, most in _REACH_MM.items()
        )
        # Meta-World ignores a seed given to `reset`. It takes the puck's and the goal's place from here.
        self.env._last_rand_vec = np.array(
            [x, 0.65 + y, 0.02, *draw.uniform((-0.1, 0.86, 0.12), (0.1, 0.9, 0.25))]
        )
        return self.env.reset()

    def render(self) -> Any:
        self._renderer.update_scene(self.env.data, self._view)
        return self._renderer.render()

    def close(self) -> None:
        self._renderer.close()


def scripted(policy: Policy, seed: int) -> Callable[[Any], Any]:
    """It misjudges where the puck is. `settings: noise_mm=8` in the protocol says by about how much."""
    given = re.search(r"noise_mm=([\d.]+)", policy.settings or "")
    error = np.random.default_rng(seed).normal(0, float(given[1]) / 1000 if given else 0, 2)
    script = SawyerPickPlaceV3Policy()
    warnings.filterwarnings("ignore", module="metaworld")

    def act(observation: Any) -> Any:
        seen = observation.copy()
        seen[4:6] += error * (observation[3] > _OPEN)  # Once it grips, it feels where the puck is.
        return np.clip(script.get_action(seen), -1, 1)

    return act
