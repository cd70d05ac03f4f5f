"""A scenario's readings as files, or live on a broker."""
