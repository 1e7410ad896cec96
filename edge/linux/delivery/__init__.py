"""From a finished reading to the broker: the outbox, and the thread that empties it."""
