"""compare, effects, probe, table, show, bundle and import."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console import say
from ..options.answers import ImportOptions
from ..options.tables import BundleOptions, CompareOptions, EffectsOptions, TableOptions, WhichSplit, Width
from ..options.trained import OfSeed, ProbeOptions
from . import common


class TableFormat(StrEnum):
    table = "table"
    latex = "latex"
    md = "md"
    csv = "csv"


def compare(
    options: CompareOptions,
    top: Annotated[int, Option(min=0, help="How many queries to show on which each row leads most.")] = 5,
    as_json: common.Json = False,
) -> None:
    """Show A less B, and the queries on which they differ most.

    The difference and its interval are paired by video.
    """
    from ..api.results import compared
    from ..reporting.comparison import diagnosis_tables, difference_table, query_tables
    from ..reporting.tables import print_table

    found, groups = compared(options)
    if as_json:
        whole = {name: figure.model_dump() for name, figure in found.difference.items()}
        by_group = {"groups": {name: group.as_json() for name, group in groups.items()}} if options.by else {}
        return common.print_json(whole | by_group)
    print_table(difference_table(found, all_metrics=bool(options.metrics)))
    if options.by:
        from ..api.breakdown import compared_groups_table

        shown = list(found.difference) if options.metrics else found.usual_metrics
        print_table(compared_groups_table(groups, options.by, shown, found.seeds))
    for further in (*diagnosis_tables(found), *query_tables(found, top)):
        print_table(further)


def effects(options: EffectsOptions, as_json: common.Json = False) -> None:
    """Show which of a grid's factors matter, alone and in pairs."""
    from ..api.results import effect_records, grid_to_analyse
    from ..reporting.effects import effects_table
    from ..reporting.tables import print_table

    common.print_json(effect_records(options)) if as_json else print_table(effects_table(*grid_to_analyse(options)))


def probe(options: ProbeOptions, as_json: common.Json = False) -> None:
    """Show whether a row uses the video and the words.

    It perturbs the row's inputs on all its seeds, and trains nothing. A use of the test split is counted.
    """
    from ..api.probe import probe_row, probes_table
    from ..reporting.tables import print_table

    found = probe_row(options)
    common.print_json(found.as_json()) if as_json else print_table(probes_table(found))


def table(
    options: TableOptions, form: Annotated[TableFormat, Option("--format", case_sensitive=False)] = TableFormat.table
) -> None:
    """Make a paper's table of chosen rows.

    Data sets stand side by side, and the best figure is bold.
    """
    from ..reporting.paper.contents import paper_table
    from ..reporting.paper.output import as_records, as_text, table_latex, write_paper_files
    from ..reporting.tables import csv_text, markdown, print_table

    found = paper_table(options)
    if form is TableFormat.latex:
        print(table_latex(found), end="")
    elif form is TableFormat.md:
        print(markdown(as_text(found)), end="")
    elif form is TableFormat.csv:
        print(csv_text(as_records(found)), end="")
    else:
        print_table(as_text(found))
    if output := options.output:
        say(f"In {output}: {', '.join(path.name for path in write_paper_files(found, output))}")


class ShowOptions(OfSeed, WhichSplit):
    pass


def show(
    options: ShowOptions,
    rows: Annotated[list[str], Argument(metavar="[LABEL=]ROW", help="Rows of one board.")],
    query: Annotated[list[str], Option(metavar="QID", help="A query's id, as `compare` shows it. Repeat for more.")],
    output: Annotated[Path, Option(metavar="FILE", help="A .pdf, .png or .svg file.")],
    top: Annotated[int, Option(min=1, max=10, help="How many of each row's moments to draw.")] = 1,
    videos: Annotated[
        Path | None, Option(metavar="DIR", help="The video files, for frames. Default: videos/ in the data's folder.")
    ] = None,
    width: Annotated[Width, Option(case_sensitive=False, help="The room that it must fit.")] = Width.PAGE,
) -> None:
    """Draw some rows' answers to chosen queries, for a paper."""
    from ..api.show import show_queries

    show_queries(options.results, rows, query, output, options.split, top, options.seed, videos, width)
    print(output)


def bundle(options: BundleOptions) -> None:
    """Write all that others need to rebuild a table.

    They can also train its rows again. The data is left out.
    """
    from ..api.bundle import write_bundle

    write_bundle(options)
    print(f"{options.output} has the bundle. Its README.md says how to use it.")


def import_row(options: ImportOptions) -> None:
    """Put another tool's predictions on a board, as a row."""
    from ..api import imports
    from ..records.results import read_result
    from ..reporting.summary import summary_table
    from ..reporting.tables import print_table

    print_table(summary_table(read_result(imports.import_row(options))))
