"""The simulated cell, behind real sockets and ports."""
