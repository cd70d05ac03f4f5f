"""Self-contained HTML reports: of an experiment, and of a scanned recording."""
