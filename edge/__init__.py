"""The node: sampling, features, the engine and publishing."""
