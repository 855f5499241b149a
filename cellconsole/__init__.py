"""Blinded, paired, sequential evaluation of robot policies.

The public surface is the commands, the files and `cellconsole.stats`. Every other module is internal.
"""

__version__ = "0.1.0"
