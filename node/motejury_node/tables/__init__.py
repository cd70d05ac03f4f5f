"""The one reader of tables, and the writer of CSV. Only the `readings` sub-package loads numpy.

bytes (sources) → rows of text (formats) → a header and even columns (sheet) → a Table, nodes or readings
"""

from motejury_node.tables.delimited import find_separator, split_line
from motejury_node.tables.names import Roles, find_roles
from motejury_node.tables.nodes import NodeTable, read_node_table, read_places
from motejury_node.tables.numbers import NumberParser
from motejury_node.tables.options import ReadOptions, add_readings_options, add_table_options
from motejury_node.tables.table import Table, read_table
from motejury_node.tables.times import TimeParser, iso_time
from motejury_node.tables.writing import as_text, check_outputs, csv_line, open_output, write_csv

__all__ = [
    "NodeTable",
    "NumberParser",
    "ReadOptions",
    "Roles",
    "Table",
    "TimeParser",
    "add_readings_options",
    "add_table_options",
    "as_text",
    "check_outputs",
    "csv_line",
    "find_roles",
    "find_separator",
    "iso_time",
    "open_output",
    "read_node_table",
    "read_places",
    "read_table",
    "split_line",
    "write_csv",
]
