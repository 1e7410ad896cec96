"""Carry a model from its master to other units."""
