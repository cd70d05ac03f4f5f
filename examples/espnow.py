"""A mote on an ESP32 with a DHT22 on pin 4, whose neighbours hear it over ESP-NOW. Copy it to the board as main.py."""

import time

import dht
import espnow
import machine
import network
from motejury_mote import Mote

PERIOD_MS = 60_000
EVERYONE = b"\xff" * 6

network.WLAN(network.WLAN.IF_STA).active(True)
radio = espnow.ESPNow()
radio.active(True)
radio.add_peer(EVERYONE)
sensor = dht.DHT22(machine.Pin(4))
mote = Mote(machine.unique_id().hex())

while True:
    try:
        sensor.measure()
        values = {"temperature": sensor.temperature(), "humidity": sensor.humidity()}
    except OSError:
        values = {}
    for verdict in mote.observe(time.time(), values):
        print(verdict.time, verdict.channel, verdict.value, verdict.label, verdict.kind)
    if packet := mote.take_packet():
        radio.send(EVERYONE, packet)

    due = time.ticks_add(time.ticks_ms(), PERIOD_MS)
    while (left := time.ticks_diff(due, time.ticks_ms())) > 0:
        if heard := radio.recv(left)[1]:
            mote.hear(heard)
