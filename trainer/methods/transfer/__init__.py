"""Maps from another unit's signals to the master's, and corrections of a model's output."""
