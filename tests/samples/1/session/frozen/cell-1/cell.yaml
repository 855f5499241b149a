# Written by the simulated cell.
simulated: true
controller: {"profile": "generic-plc", "host": "127.0.0.1", "port": 46329, "success_signal": true, "poll": 0.005, "timeout": 5, "patience": 10}
fixtures: []
cameras: [{"name": "front", "source": "http://127.0.0.1:46075/stream.mjpg", "pre_roll": 0.05}]
