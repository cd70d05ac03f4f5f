import pytest

from motejury_node.tables import ReadOptions
from motejury_node.tables.readings import read_readings


@pytest.fixture
def read(tmp_path):
    def read(content, name="site.csv", nodes=(), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_readings(tmp_path / name, ReadOptions(**options), nodes, with_places=True)

    return read
