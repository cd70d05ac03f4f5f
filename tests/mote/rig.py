"""Real MicroPython, and a gateway's detector to hold it against."""

import json
import os
import subprocess
from array import array
from pathlib import Path

from motejury import Detector
from motejury_node.mote.packets import Packet, encode

PLAYER = Path(__file__).with_name("player.py")


def play(micropython, folder, commands, heap="128k"):
    """Each line that the player prints. `folder` holds the package."""
    script = folder / "commands.jsonl"
    script.write_text("".join(json.dumps(command) + "\n" for command in commands))
    call = [micropython, "-X", f"heapsize={heap}", PLAYER, script]
    done = subprocess.run(call, env=os.environ | {"MICROPYPATH": str(folder)}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr or done.stdout[-2000:])
    return [json.loads(line) for line in done.stdout.splitlines()]


def packet_of(node, summaries, position=None, group=""):
    told = [(each.channel_key, int(each.time), each.state, each.value) for each in summaries]
    return encode(Packet(node, group, position, told)).hex()


def under_the_same_summaries(rows, places, node):
    """The commands for one node's mote, and the labels that a gateway gives it when it hears the same."""
    network, gateway, commands, verdicts = Detector(places), Detector(), [["start", node, {}]], []
    network.replay(*map(list, zip(*rows, strict=True)))
    near = set(network.neighbours(node, rows[0][2]))
    network = Detector(places)
    for time, name, channel, value in rows:
        time, value = int(time), array("f", [value])[0]
        network.observe(time, name, {channel: value})
        summaries = network.take_summaries()
        if name == node:
            commands.append(["observe", node, time, {channel: value}, []])
            verdicts += gateway.observe(time, node, {channel: value})
        elif name in near and summaries:
            commands.append(["hear", node, packet_of(name, summaries)])
            gateway.hear(summaries[0])
    return commands, {(int(v.time), v.channel): v.label for v in verdicts + gateway.finish()}


def agreement(printed, labels):
    """How many of the mote's labels are the gateway's, and how many there are."""
    same = [labels[time, channel] == label for _, time, channel, label, kind, _ in printed if kind != "silent"]
    return sum(same), len(labels)
