"""``python -m convexlin`` is the ``convexlin`` command."""

from convexlin.cli import app

if __name__ == "__main__":
    app(prog_name="convexlin")
