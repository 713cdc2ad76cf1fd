"""Compiling derivations with pdflatex."""

import subprocess


def assert_typeset(documents, folder):
    """They compile as one document, under the first one's preamble, and every line fits the page."""
    preamble = documents[0].partition(r"\begin{document}")[0]
    bodies = "".join(text.partition(r"\begin{document}")[2].removesuffix("\\end{document}\n") for text in documents)
    (folder / "all.tex").write_text(rf"{preamble}\begin{{document}}{bodies}\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Overfull" not in run.stdout
    assert (folder / "all.pdf").stat().st_size > 10_000
