"""The sink: gathers reports, groups them into incidents and serves them."""
