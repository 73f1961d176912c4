import pytest

from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file's content."""

    def read_content(content, name="clicks.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path, ReadOptions(**options))

    return read_content
