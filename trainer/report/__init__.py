"""Figures, and the text that presents them."""
