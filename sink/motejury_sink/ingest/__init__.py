"""How data reaches the sink: batches over MQTT, and readings over HTTP."""
