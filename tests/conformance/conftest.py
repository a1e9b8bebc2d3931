import pytest


@pytest.fixture(autouse=True)
def shortcuts_on_tiny_data(monkeypatch):
    """Six items would otherwise fit one batch and one tile, and nothing would ever be skipped."""
    monkeypatch.setattr("smisum.solvers.search._FIRST_BATCH", 1)
    monkeypatch.setattr("smisum.solvers.search._GROWTH", 1)
    monkeypatch.setattr("smisum.kernels.kernel._FEWEST_CELLS_TO_SCREEN", 0)
    monkeypatch.setattr("smisum.core.device.Device.tile_side", 2)
