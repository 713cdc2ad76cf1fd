"""``X`` however it is stored, and every pass over it. ``X̃`` is ``X`` with a column of ones, and ``z`` is ``(w, b)``."""
