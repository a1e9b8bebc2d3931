"""A file is written whole or not at all."""

import os

import pytest

from smisum.core.files import write_whole


def test_a_failed_write_leaves_the_old_file(folder, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (folder / "out.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_whole({folder / "out.json": "new"})
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]
