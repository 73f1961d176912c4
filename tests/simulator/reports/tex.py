"""Compiles tables as a paper would include them."""

import shutil
import subprocess

from tests.support import missing

ODD_IDS = ["商品_7", r"Ёж & 50% \input{x}#^~$", "قهوة", "café ą«€»", "👟", '[a]--"b"?`', "a\x07\u200bb"]

_PAPER = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\begin{document}
\listoftables
See Table \ref{%s}.
\input{%s}
\end{document}
"""


def compiled_text(tables, label, engine="pdflatex"):
    """The text of the PDF. A reference that leads nowhere, a lost character or a table over the margin fails."""
    for program in (engine, "pdftotext"):
        if not shutil.which(program):
            missing(program)
    folder = tables.parent
    (folder / "paper.tex").write_text(_PAPER % (label, tables.stem))
    for _ in range(2):  # the second pass reads what the first wrote of captions and labels
        command = [engine, "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
        assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "paper.log").read_text(errors="replace")
    for fault in ("undefined references", "multiply defined", "Missing character", "Float too large"):
        assert fault not in log
    assert "Overfull \\hbox" not in log.partition(tables.name)[2]
    return subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, capture_output=True, text=True).stdout
