"""The agent without I/O: clocks, silences, overlapping gateways and operators, around one detector."""
