"""How much of a torture part or a benchmark to run. `--size` puts it in the environment, for children too."""

import os

VARIABLE = "TORTURE_SIZE"


def scaled(full):
    """This share of a count, and at least one."""
    return max(round(full * float(os.environ.get(VARIABLE, 1))), 1)
