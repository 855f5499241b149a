"""Runs one policy for cellconsole: `python3 rollout.py CHECKPOINT`. Fill in `load` and `run_episode`.

It loads the policy, prints "ready", and waits. The console sends "start INSTRUCTION" when the operator
presses the start key, so the time that loading takes neither shows nor counts in the episode.
An abort kills this program, so the robot must stop when its commands do.
"""

import sys
import time


def load(checkpoint):
    """Load the policy and connect to the robot. NOTHING MAY MOVE HERE.

    With `load_during_reset: true` in the cell file, this runs while someone's hands are in the cell.
    """
    return checkpoint


def run_episode(policy, instruction):
    """Run the policy once, and return when the robot has stopped. As it stands, it only waits."""
    print(f"Would run {policy} with the instruction {instruction!r}.")
    time.sleep(2)


def main():
    policy = load(sys.argv[1])
    print("\nready", flush=True)
    for line in sys.stdin:
        word, _, instruction = line.rstrip("\n").partition(" ")
        if word == "start":
            run_episode(policy, instruction)
            print("\ndone", flush=True)  # The console may end this program at once.


if __name__ == "__main__":
    main()
