"""The method of multipliers, which takes any penalty, bounds and side constraints by smoothing each of their kinks."""
