"""Text and tables as LaTeX. They need only booktabs, and with graphicx a wide table shrinks to fit."""

import re
import unicodedata

from .tables import Table, one_line


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


_GREEK = {letter: _greek_command(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
_MATHS = _GREEK | {"×": "times", "±": "pm", "≥": "geq", "≤": "leq", "→": "rightarrow", "†": "dagger", "‡": "ddagger"}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}
_NAMED = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", "ß": "ss",
}  # fmt: skip
_REPLACED = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`-"}
    | {character: f"\\{name}{{}}" for character, name in _NAMED.items()}
    | {character: f"$\\{name}$" for character, name in _MATHS.items()}
    | {"–": "--", "—": "---", "’": "'"}
)


def latex_text(text: str) -> str:
    """ASCII that pdfLaTeX sets with no package. A character that it has no glyph for shows as its code."""
    pieces: list[str] = []
    for character in unicodedata.normalize("NFD", one_line(text)):
        if character in _ACCENTS and pieces and pieces[-1].isalpha():
            pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
        elif character in _REPLACED:
            pieces.append(_REPLACED[character])
        else:
            pieces.append(character if character.isascii() else f"(U+{ord(character):04X})")
    # Only a run of hyphens makes a dash, so a single one needs no braces.
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", "".join(pieces))


def table_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def fitted_tabular(alignments: str, lines: list[str]) -> list[str]:
    """It is set in a box first, and scaled down only if that is wider than the text."""
    return [
        rf"\sbox0{{\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        *lines,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0",
    ]


def latex(table: Table) -> str:
    header, *rows = (table_row([latex_text(cell) for cell in row]) for row in (table.header, *table.rows))
    alignments = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = " ".join(map(latex_text, [f"{table.title}.", *table.notes]))
    lines = [
        r"\begin{table*}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{caption}}}",
        *fitted_tabular(alignments, [header, r"\midrule", *rows]),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
