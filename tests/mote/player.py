"""Runs under MicroPython: plays a file of JSON commands to motes, and prints their verdicts."""

import binascii
import gc
import json
import sys

from motejury_mote import Mote

motes, options = {}, {}


def show(name, verdicts):
    for v in verdicts:
        print(json.dumps([name, v.time, v.channel, v.label, v.kind, v.estimate]))


def play(command, name, *rest):
    if command == "start":
        options[name] = rest[0]
        motes[name] = Mote(name, **rest[0])
    elif command == "observe":
        show(name, motes[name].observe(rest[0], rest[1]))
        packet = motes[name].take_packet()
        for other in rest[2] if packet else ():
            motes[other].hear(packet)
    elif command == "hear":
        motes[name].hear(binascii.unhexlify(rest[0]))
    elif command == "save":
        with open(rest[0], "wb") as file:
            motes[name].save(file)
    elif command == "restore":
        motes.pop(name, None)
        with open(rest[0], "rb") as file:
            motes[name] = Mote(name, saved=file, **options[name])
    elif command == "accept":
        motes[name].accept()
    elif command == "neighbours":
        print(json.dumps(sorted(each.node for each in motes[name]._series[0].neighbours)))
    elif command == "heap":
        gc.collect()
        print(gc.mem_alloc())


with open(sys.argv[1]) as commands:
    for line in commands:
        play(*json.loads(line))
for name, mote in motes.items():
    show(name, mote.finish())
