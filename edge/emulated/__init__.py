"""Register-level stand-ins for the chips, so that the real drivers run without hardware."""
