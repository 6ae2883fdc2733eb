import pytest

from momentbench.harness.inputs.demo import generate


@pytest.fixture
def folder(tmp_path):
    """A small, sound data set in the custom layout."""
    generate("custom", tmp_path / "kitchen", {"train": 6, "val": 3, "test": 3})
    return tmp_path / "kitchen"
