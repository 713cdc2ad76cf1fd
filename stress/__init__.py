"""A seeded campaign of hard problems through every route: ``python -m stress --help``."""
