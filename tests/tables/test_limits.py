"""Each limit that docs/files.md states."""

import gzip
import io
import zipfile

import pytest

from motejury_node.errors import UserError
from motejury_node.tables import read_node_table
from motejury_node.tables.readings import read_readings

PAST_A_LIMIT = {
    "4,194,304 characters": lambda: "time,node,t\n" + "1," * (2 << 20),
    "field limit .131072": lambda: "time,node,t\n1,a," + "1" * 131_073,
    "100,000 columns": lambda: "time" + "".join(f",s{n}" for n in range(100_000)) + "\n1" + ",1" * 100_000,
    "100,000 series": lambda: "time,node,a,b\n" + "".join(f"1,n{n},1,1\n" for n in range(50_001)),
    "200 bytes": lambda: f"time,node,t\n1,{'é' * 101},1\n",
    "8 deep": lambda: '{"a":' * 9 + "1" + "}" * 9,
    "years 1901 to 2197": lambda: "time,node,t\n1899-12-31,a,1\n",
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(tmp_path, limit):
    (tmp_path / "big.csv").write_text(PAST_A_LIMIT[limit](), encoding="utf-8")
    with pytest.raises(UserError, match=limit):
        read_readings(tmp_path / "big.csv")


def test_an_upload_that_unpacks_past_the_limit_is_refused():
    content = b"node\n" + b"a\n" * (16 << 20)
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet.xml", content)
    for upload in (gzip.compress(content, 1), workbook.getvalue()):
        with pytest.raises(UserError, match="limit of 32 MB"):
            read_node_table(upload)
