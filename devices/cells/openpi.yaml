# Policies served by openpi, each with a `url:` in the protocol. The robot's client connects to the router.
# It needs the `openpi` extra.
format: 1
drivers: {select: openpi, start: command, reset: manual, safety: manual}
openpi:
  host: 127.0.0.1
  port: 8000
  # shadow: ws://127.0.0.1:8009   # Is sent a copy of each request, and never obeyed. See `cellconsole shadow`.
commands:
  episode: [python, robot_client.py, --host=127.0.0.1, --port=8000, "--prompt={instruction}"]
# cameras:
#   - {name: overhead, source: 0}
