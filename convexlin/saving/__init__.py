"""Saved models: a ZIP archive of one JSON description and NumPy arrays, with no pickle in it."""

from convexlin.saving.archive import load, save

__all__ = ["load", "save"]
