"""The methods. Each takes checked input (finite values, no constant column, enough rows) and never modifies it."""
