"""What the sink keeps, in SQLite or PostgreSQL, with each query written once."""
