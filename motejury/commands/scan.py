"""`motejury scan`: judge every reading of a recording."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from motejury_node.tables import ReadOptions, add_readings_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s READINGS... [--nodes FILE] [--out FILE] [options]"
    add = parser.add_argument
    add("readings", nargs="+", metavar="READINGS", help="CSV, JSON Lines, Excel or Parquet; a folder; or - for a pipe")
    add("--nodes", metavar="FILE", help="where the nodes are: node,x,y or node,lat,lon; optional elevation and group")

    add = parser.add_argument_group("results (a name ending in .gz is packed, and - is standard output)").add_argument
    add("--out", metavar="FILE", help="a verdict for every value, as CSV")
    add("--reports", metavar="FILE", help="what the sink would get, as JSON Lines")
    add("--stats", metavar="FILE", help="counts of readings and messages, as JSON")
    add("--report", metavar="FILE.html", help="one page with plots and a map")

    add = parser.add_argument_group("judging").add_argument
    add("--sensitivity", type=float, default=0.5, metavar="0..1", help="higher finds fainter faults (default: 0.5)")
    add(
        "--type",
        action="append",
        default=[],
        metavar="CHANNEL=TYPE",
        help="continuous, circular, counter, zero_inflated or saturating, and any of low=, high=, code= and turn=, "
        "as in dd=circular or level=continuous,low=0,code=999 (default: from the channel's name)",
    )
    add(
        "--limit",
        action="append",
        default=[],
        metavar="'CHANNEL<N'",
        help="also report sound readings below (<) or above (>) N",
    )
    add_readings_options(parser)


def run(arguments: Namespace) -> int:
    from motejury.scanning import scan
    from motejury.scanning.flags import parse_channel_types, parse_limits
    from motejury.scanning.summary import summarise
    from motejury_node.detector import Settings
    from motejury_node.reporting import ReportSettings

    outputs = {name: getattr(arguments, name) for name in ("out", "stats", "reports", "report")}
    with _progress_bar(is_wanted=not (sys.stdout.isatty() and "-" in outputs.values())) as progress:
        result = scan(
            arguments.readings,
            arguments.nodes,
            settings=Settings(arguments.sensitivity, parse_channel_types(arguments.type)),
            report_settings=ReportSettings(parse_limits(arguments.limit)),
            options=ReadOptions.from_arguments(arguments),
            progress=progress,
            **outputs,
        )
    screen = sys.stderr if {"-", "/dev/stdout"} & set(outputs.values()) else sys.stdout
    print(summarise(result).encode(screen.encoding, "replace").decode(screen.encoding), file=screen)
    if not any(outputs.values()):
        print("\nFor every verdict, add --out verdicts.csv; for plots, --report report.html.")
    return 0


@contextmanager
def _progress_bar(is_wanted: bool) -> Iterator[Callable[[str, int, int], None] | None]:
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=5) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total)

        yield show
