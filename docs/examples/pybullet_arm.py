"""A PyBullet arm for the zmq driver. Run: python pybullet_arm.py ARM.urdf [PORT]"""

import json
import sys
import time

import pybullet as bullet
import zmq

STEP, WATCHDOG = 1 / 240, 0.25
port = int(sys.argv[2]) if len(sys.argv) > 2 else 5555
states, targets = zmq.Context.instance().socket(zmq.PUB), zmq.Context.instance().socket(zmq.SUB)
states.bind(f"tcp://127.0.0.1:{port}")
targets.bind(f"tcp://127.0.0.1:{port + 1}")
targets.subscribe(b"joint_targets")

bullet.connect(bullet.DIRECT)
bullet.setGravity(0, 0, -9.81)
arm = bullet.loadURDF(sys.argv[1], useFixedBase=True)
infos = [bullet.getJointInfo(arm, index) for index in range(bullet.getNumJoints(arm))]
joints = {info[1].decode(): info[0] for info in infos if info[2] != bullet.JOINT_FIXED}
goal, heard, began = dict.fromkeys(joints, 0.0), float("inf"), time.monotonic()

for tick in range(sys.maxsize):
    position, velocity, _, effort = zip(*bullet.getJointStates(arm, list(joints.values())), strict=True)
    while targets.poll(0):
        message = json.loads(targets.recv_multipart()[1])
        if abs(tick * STEP - message["time"]) < WATCHDOG:  # an older one was held up on the way
            heard = time.monotonic()
            goal.update(zip(message["name"], message["position"], strict=True))
    if time.monotonic() - heard > WATCHDOG:  # the agent has gone, so stay here
        goal, heard = dict(zip(joints, position, strict=True)), float("inf")
    command = [goal[name] for name in joints]
    bullet.setJointMotorControlArray(arm, list(joints.values()), bullet.POSITION_CONTROL, command)
    bullet.stepSimulation()
    state = {"name": list(joints), "position": position, "velocity": velocity, "effort": effort, "command": command}
    states.send_multipart([b"joint_states", json.dumps({"time": tick * STEP, **state}).encode()])
    time.sleep(max(0.0, began + tick * STEP - time.monotonic()))
