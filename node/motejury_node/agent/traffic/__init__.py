"""What comes in and goes out: brokers, streams of lines, batches and verdicts."""
