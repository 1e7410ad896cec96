"""Work on many units: carrying a calibration from one to the others."""
