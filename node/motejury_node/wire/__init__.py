"""What travels between gateways and the sink. docs/wire-format.md is the specification."""
