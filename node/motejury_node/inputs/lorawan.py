"""Uplinks from the two common LoRaWAN servers, ChirpStack v4 and The Things Stack v3."""

from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.decoded import Decoded
from motejury_node.inputs.fields import Stamps, as_object, load_object, name_of, number
from motejury_node.inputs.records import MAX_REMEMBERED, Item, Position, Reading, Recent


class _Server:
    """`owners` holds the device that each name was first heard from, and outlasts a restart."""

    def __init__(self, topic: str, stamps: Stamps, owners: dict[str, str]) -> None:
        self.filters = [topic]
        self._stamps, self._owners = stamps, owners
        self._seen: Recent[int, None] = Recent()

    def _node(self, name: str, identity: Any) -> str:
        """Neither server keeps names unique across applications, so a namesake has its identity added."""
        if not identity:
            return name
        device = name_of(identity, "the device's EUI").lower()
        if len(self._owners) < MAX_REMEMBERED:
            self._owners.setdefault(name, device)
        return name if self._owners.get(name, device) == device else f"{name}/{device}"


class ChirpStack(_Server):
    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        if "/event/" in topic and not topic.endswith("/up"):
            return []
        # A Protobuf uplink opens with its 36-character deduplication id.
        if payload[:2] == b"\x0a\x24":
            raise UserError("this is Protobuf: set json=true under [integration.mqtt] in ChirpStack")
        uplink = load_object(payload)
        device = as_object(uplink.get("deviceInfo"), "deviceInfo")
        name = name_of(device.get("deviceName") or device.get("devEui"), "the device's name")
        node = self._node(name, device.get("devEui"))
        if "deduplicationId" in uplink and self._seen.repeats(hash(str(uplink["deduplicationId"])), None):
            return []
        fields = _decoded(uplink.get("object"), bool(uplink.get("data")), f"the device profile of {node} needs a codec")
        present = Reading(node, self._stamps.read(uplink.get("time"), arrival), {}, "chirpstack")
        return Decoded(present, self._stamps, arrival).read(fields)


class ThingsStack(_Server):
    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        if "/devices/" in topic and not topic.endswith("/up"):
            return []
        message = load_object(payload)
        if message.get("simulated"):
            return []
        ids = as_object(message.get("end_device_ids"), "end_device_ids")
        # A device activated by personalisation need not have an EUI.
        application = as_object(ids.get("application_ids", {}), "application_ids").get("application_id")
        node = self._node(name_of(ids.get("device_id"), "device_id"), ids.get("dev_eui") or application)
        uplink = as_object(message.get("uplink_message"), "uplink_message")
        time = self._stamps.read(uplink.get("received_at") or message.get("received_at"), arrival)
        if self._seen.repeats(hash((node, str(uplink.get("f_cnt", 0)), time)), None):
            return []
        fields = uplink.get("decoded_payload")
        normalized = uplink.get("normalized_payload")
        if isinstance(normalized, list) and len(normalized) == 1:
            # Standard names let devices of different makers be compared. Several entries carry no order.
            standard = dict(as_object(normalized[0], "normalized_payload"))
            air = as_object(standard.pop("air", {}), "air")
            fields = standard | {"humidity" if key == "relativeHumidity" else key: value for key, value in air.items()}
        fields = _decoded(fields, bool(uplink.get("frm_payload")), f"{node} needs a payload formatter")
        readings = Decoded(Reading(node, time, {}, "things-stack"), self._stamps, arrival).read(fields)
        return [*_position(node, uplink.get("locations")), *readings]


def _decoded(fields: Any, has_data: bool, remedy: str) -> dict[str, Any]:
    if fields is None and has_data:
        raise UserError(f"the uplink is not decoded: {remedy}")
    return as_object(fields or {}, "the decoded payload")


def _position(node: str, locations: Any) -> list[Item]:
    """The position that the user registered. Solved positions wander from one uplink to the next."""
    place = locations.get("user") if isinstance(locations, dict) else None
    if not isinstance(place, dict):
        return []
    lat, lon = number(place.get("latitude", 0)), number(place.get("longitude", 0))
    if lat is None or lon is None or not (lat or lon) or abs(lat) > 90 or abs(lon) > 180:
        return []
    return [Position(node, lat, lon, number(place.get("altitude")))]
