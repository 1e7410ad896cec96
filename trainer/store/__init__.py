"""The fleet's readings in a database: collecting them, and getting them out again."""
