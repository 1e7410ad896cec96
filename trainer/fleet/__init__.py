"""Listen to nodes: the broker, their names, their readings' fields and gaps."""
