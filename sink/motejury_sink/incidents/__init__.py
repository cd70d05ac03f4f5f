"""From reports to incidents: each series folds into spans, and related spans form an incident."""
