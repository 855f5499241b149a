"""Blinded, paired, sequential evaluation of robot policies.

The public surface is the commands, the files and `cellconsole.stats`. Every other module is internal.
"""

__version__ = "0.3.0"

# Raised with any change that could move a decision, so that a record says which rule it replays under.
# Under 2, the task guard may ask for further blocks.
RULE_VERSION = 2
