"""`motejury outliers`: a batch method on any table."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from motejury_node.errors import UserError
from motejury_node.tables import ReadOptions, add_table_options, check_outputs, read_places, read_table
from motejury_sink.outliers import METHODS, PARAMETERS, Method, TooFewRowsError


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _usage(method: Method) -> str:
    options = (
        f"--{name}" if value is None or value is False else f"--{name} {value:g}"
        for name, value in method.defaults.items()
    )
    return f"  {method.name:12} {method.summary}\n  {'':12}   {' '.join(options)}"


def add_arguments(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "methods, their parameters and fixed defaults:\n" + "\n".join(map(_usage, METHODS.values()))
    add = parser.add_argument
    add("file", metavar="FILE", help="a table; - reads standard input")
    add("--method", required=True, type=str.lower, choices=METHODS, metavar="NAME", help="one of the methods below")
    add("--out", metavar="FILE", help="write the rows as CSV with score and outlier added; - is standard output")
    add("--plot", metavar="FILE.html", help="draw the rows and their scores in one self-contained page")
    add("--columns", type=_names, metavar="A,B,...", help="to judge (default: all measurements)")
    add("--nodes", metavar="FILE", help="positions for the spatial methods: node,x,y or node,lat,lon")
    add("--by", type=_names, metavar="A,B,...", help="judge rows apart where these columns differ, such as node")
    add("--interval", type=float, metavar="SECONDS", help="judge each stretch of time apart")
    add = parser.add_argument_group("parameters of the methods").add_argument
    for name, parameter in PARAMETERS.items():
        form: dict[str, Any] = {"type": parameter.kind, "metavar": "N"}
        add(
            f"--{name}",
            help=parameter.meaning,
            **({"action": BooleanOptionalAction} if parameter.kind is bool else form),
        )
    add_table_options(parser)


def run(arguments: Namespace) -> int:
    from motejury_sink.outliers import find_outliers
    from motejury_sink.outliers.files.results import describe, headline, write_results
    from motejury_sink.outliers.files.selection import select

    method = METHODS[arguments.method]
    settings: dict[str, Any] = method.settings({name: getattr(arguments, name) for name in PARAMETERS})
    if arguments.plot and not arguments.plot.lower().endswith((".html", ".htm")):
        raise UserError("--plot writes a web page, so its name must end in .html; the page can save a PNG")
    check_outputs([arguments.out, arguments.plot], [arguments.file, arguments.nodes])

    table = read_table(arguments.file, ReadOptions.from_arguments(arguments))
    places = read_places(arguments.nodes, arguments.encoding) if arguments.nodes else None
    chosen = select(
        table, method, columns=arguments.columns, places=places, by=arguments.by, interval=arguments.interval
    )
    for note in (*table.notes, *chosen.notes):
        print(f"note: {note}", file=sys.stderr)
    try:
        found = find_outliers(
            chosen.values,
            method.name,
            positions=chosen.positions,
            geographic=chosen.geographic,
            groups=chosen.groups,
            **settings,
        )
    except TooFewRowsError as error:
        if chosen.groups is None:
            raise
        raise UserError(f"{error} (--interval joins times that are close, and --by '' judges all as one)") from None

    if arguments.out:
        write_results(arguments.out, table, found)
    if arguments.plot:
        from motejury_sink.outliers.files.plot import write_plot

        write_plot(arguments.plot, f"{Path(table.name).name}: {headline(method.name, chosen, found)}", chosen, found)
    print(*describe(method.name, table, chosen, found), sep="\n", file=sys.stderr if arguments.out == "-" else None)
    return 0
