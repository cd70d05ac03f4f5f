"""What the agent keeps in files: the outbox, the learned state, verdicts, and the user's tables."""
