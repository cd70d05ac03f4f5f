"""What runs on a gateway: the detector, the wire format, input formats and the agent."""
