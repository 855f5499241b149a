"""A canary: the candidate does a secret share of the jobs, until it is seen to do worse."""
