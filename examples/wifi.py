"""A mote on a Wi-Fi board with a DHT22 on pin 4, whose neighbours hear it by UDP broadcast. Copy it as main.py."""

import select
import socket
import time

import dht
import machine
import network
from motejury_mote import Mote

SSID, PASSWORD = "your network", "its password"
PERIOD_MS = 60_000
PORT = 47_110

wifi = network.WLAN(network.WLAN.IF_STA)
wifi.active(True)
wifi.connect(SSID, PASSWORD)
air = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
air.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
air.bind(("0.0.0.0", PORT))
listener = select.poll()
listener.register(air, select.POLLIN)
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
    if wifi.isconnected() and (packet := mote.take_packet()):
        air.sendto(packet, ("255.255.255.255", PORT))

    due = time.ticks_add(time.ticks_ms(), PERIOD_MS)
    while (left := time.ticks_diff(due, time.ticks_ms())) > 0:
        if listener.poll(left):
            mote.hear(air.recv(250))
