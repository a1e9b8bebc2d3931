"""Reading a file from its content."""

import pytest

from smisum.data.columns import Columns, Roles
from smisum.data.reading import read_collection
from smisum.data.source import Source


@pytest.fixture
def read(folder):
    def read(content, name="data.csv", metadata=None, encoding=None, **columns):
        path = folder / name
        content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        extra = metadata and Source("metadata", folder / "meta.csv")
        if extra:
            extra.path.write_text(metadata)
        return read_collection(
            Source("features", path), Roles(Columns(**columns), encoding=encoding), extra
        )

    return read
