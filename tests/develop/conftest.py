import pytest
from develop.developing import data_set


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory with two data sets."""
    monkeypatch.chdir(tmp_path)
    data_set(tmp_path / "kitchen")
    data_set(tmp_path / "garage", seed=1)
    return tmp_path
