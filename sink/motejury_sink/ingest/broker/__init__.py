"""The embedded broker: MQTT 3.1.1 with wills, retained messages and lasting sessions, all in bounded memory."""

from motejury_sink.ingest.broker.listener import MAX_PACKET_BYTES, embedded_broker

__all__ = ["MAX_PACKET_BYTES", "embedded_broker"]
