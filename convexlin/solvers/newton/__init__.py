"""Newton's method, for a smooth loss. ``descent`` drives it, and each kind of penalty has its own steps."""
