# A lab with no PLC. Each policy is a `command:` in the protocol, run once for each episode.
format: 1
drivers: {select: command, start: command, reset: manual, safety: manual}
# If the program prints a line once it has loaded, and then waits for one, say so. It is then loaded before
# the start key, and its load time is hidden.
# commands: {ready: "loaded", start_line: "go"}
# load_time: 20              # Seconds: a little more than the slowest policy needs.
# cameras:                   # Not one that the policy itself has open.
#   - {name: overhead, source: 0}
