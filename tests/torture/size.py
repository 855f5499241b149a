"""How much of each long form to run. `--size` sets it in the environment, where child processes see it too."""

import os

VARIABLE = "TORTURE_SIZE"


def scaled(full):
    """This share of a count, and at least one."""
    return max(round(full * float(os.environ.get(VARIABLE, 1))), 1)
