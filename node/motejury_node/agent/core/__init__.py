"""The agent without I/O: bridges, passers-by, restarts and overlapping gateways, around one pipeline."""
