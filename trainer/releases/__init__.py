"""Keys, provisioning, and shipping models to nodes."""
