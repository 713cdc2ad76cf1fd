"""A playground: move the samples, and watch the boundary, the multipliers and the certificate follow."""

from convexlin.teaching.interactive.window import Playground

__all__ = ["Playground"]
