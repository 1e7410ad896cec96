"""From a log or a set of sniffs to a model."""
