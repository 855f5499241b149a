"""How much of each long form to run. `--size` puts it in the environment, for child processes too."""

import os

VARIABLE = "TORTURE_SIZE"


def scaled(full):
    """This share of a count, and at least one."""
    return max(round(full * float(os.environ.get(VARIABLE, 1))), 1)
