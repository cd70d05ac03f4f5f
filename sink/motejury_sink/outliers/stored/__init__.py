"""The methods over what the sink has stored. The work runs in a child process, so that ingest never waits."""
