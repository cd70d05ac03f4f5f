"""From a user's table to a method's input, and from its result to a table and a plot."""
