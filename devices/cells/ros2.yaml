# A ROS 2 robot, through rosbridge_server and rosapi. It needs the extra cellconsole[ros2], and no ROS here.
# Put in your own names and types. {checkpoint} is the policy's, and {x_mm} would be the start state's.
format: 1
drivers: {select: ros2, start: ros2, reset: ros2, safety: ros2}
settings:
  ros2:
    url: ws://127.0.0.1:9090
    select:                  # A service. It must move nothing.
      {name: /policy/load, type: cell_msgs/srv/Load, values: {checkpoint: "{checkpoint}"}, success: success}
    run:                     # An action. Abort cancels it, and its server must then halt where it is.
      {name: /policy/run, type: cell_msgs/action/Run, values: {instruction: "{instruction}"}}
    reset:
      {name: /cell/reset, type: cell_msgs/action/Reset, values: {scene: "{scene}"}}
    safety:                  # Topics of std_msgs/msg/Bool. Publish each stop's at least once a second.
      emergency_stop: /safety/emergency_stop
      protective_stop: /safety/protective_stop
    heartbeat: /cellconsole/heartbeat   # Have the server end its goal after 2 s without one.
# cameras:
#   - {name: overhead, source: 0}
