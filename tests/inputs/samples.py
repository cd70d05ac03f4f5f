"""A typical message of each format, as a function of its time and its temperature."""

from datetime import UTC, datetime


def iso(time, digits=""):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f") + digits + "Z"


def plain(time, value):
    return "motejury/v1/readings", {"time": time, "node": "plain", "temperature": value, "rssi": -70}


def zigbee(time, value, name="hall/north", **more):
    state = {"temperature": value, "battery": 87, "voltage": 2900, "linkquality": 104, "occupancy": False}
    return f"zigbee2mqtt/{name}", state | ({"last_seen": iso(time)} if time else {}) | more


def tasmota(time, value):
    return "tele/shed/SENSOR", {"Time": iso(time), "DS18B20": {"Id": "0316A2", "Temperature": value}, "TempUnit": "C"}


def esphome(time, value):
    return "porch/sensor/temperature/state", str(value)


def rtl_433(time, value, **more):
    event = {"time": str(time), "model": "Acme-TH2", "id": 173, "channel": 2, "battery_ok": 1, "mic": "CRC"}
    return "rtl_433/pi/events", event | {"temperature_C": value, "freq": 433.9, "rssi": -3.1} | more


def chirpstack(time, value, **more):
    uplink = {
        "deduplicationId": f"id-{time}",
        "time": iso(time, "678"),
        "deviceInfo": {"devEui": "a1b2c3d4e5f60718", "deviceName": "field-3"},
        "fCnt": 412,
        "data": "Ari9",
        "object": {"temperature": value, "BatV": 3.1},
        "rxInfo": [{"rssi": -97, "location": {"latitude": 52.1, "longitude": 9.4}}],
    }
    return "application/7/device/a1b2c3d4e5f60718/event/up", uplink | more


def things_stack(time, value, **more):
    uplink = {"frm_payload": "Ari9", "decoded_payload": {"temperature": value}, "received_at": iso(time, "789")}
    message = {
        "end_device_ids": {"device_id": "field-4"},
        "received_at": iso(time + 9),
        "uplink_message": uplink | more,
    }
    return "v3/farm@ttn/devices/field-4/up", message


def senml(time, value):
    return "senml/x", [{"bn": "barn:", "bt": time, "bu": "Cel", "n": "temperature", "v": value}]


NODE_OF = {
    plain: "plain",
    zigbee: "hall/north",
    tasmota: "shed/0316A2",
    esphome: "porch",
    rtl_433: "Acme-TH2/2/173",
    chirpstack: "field-3",
    things_stack: "field-4",
    senml: "barn",
}
