"""One file for each chip, on Adafruit's drivers. The bus is passed in."""
