from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public test files are not in ../shared")
    return folder
