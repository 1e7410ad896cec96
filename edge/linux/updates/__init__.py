"""Signed releases: received, tried, switched to, and watched."""
