"""A folder with a paper's table and figure in every form."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from ...console import say
from ...files import write_text
from ..charts.pdf import COLUMN_INCHES, PAGE_INCHES, write_pdf
from ..tables import csv_text, markdown
from .contents import PaperTable
from .forms import as_chart, as_records, as_text
from .style import Width
from .typesetting import figure_latex, table_latex

FIGURE_INCHES = {Width.PAGE: PAGE_INCHES, Width.COLUMN: COLUMN_INCHES}
PREVIEW = r"""\documentclass[%s]{article}
\usepackage[margin=0.8in]{geometry}
\usepackage{booktabs,graphicx}
\pagestyle{empty}
\begin{document}
\input{table}
\input{figure}
\end{document}
"""
INPUTS = ("preview.tex", "table.tex", "figure.tex", "figure.pdf")


def write_paper_files(table: PaperTable, folder: Path) -> list[Path]:
    """Returns what was written. With pdfLaTeX, that includes a page that shows both."""
    width = table.request.width
    texts = {
        "table.tex": table_latex(table),
        "table.md": markdown(as_text(table)),
        "table.csv": csv_text(as_records(table)),
        "figure.tex": figure_latex(table, "figure.pdf"),
        "preview.tex": PREVIEW % ("onecolumn" if width is Width.PAGE else "twocolumn"),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    write_pdf(as_chart(table), folder / "figure.pdf", FIGURE_INCHES[width])
    written = [*texts, "figure.pdf"]
    if _compile_preview(folder):
        written.append("preview.pdf")
    return [folder / name for name in written]


def _compile_preview(folder: Path) -> bool:
    (folder / "preview.pdf").unlink(missing_ok=True)  # It would show the last table.
    if shutil.which("pdflatex") is None:
        say("There is no pdflatex here, so preview.tex was not compiled.")
        return False
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        for name in INPUTS:
            shutil.copy(folder / name, scratch)
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "preview.tex"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
        if done.returncode:
            errors = [line for line in done.stdout.splitlines() if line.startswith("!")]
            say(f"Warning: pdflatex could not compile preview.tex. {' '.join(errors[:1])}")
            return False
        shutil.copy(Path(scratch, "preview.pdf"), folder)
    return True
