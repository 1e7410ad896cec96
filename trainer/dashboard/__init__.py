"""A live, read-only page of the fleet."""
