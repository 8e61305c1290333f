import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data, which cannot be redistributed with the project."""
    folder = os.environ.get("FEDSPEAK_TEST_DATA")
    if not folder:
        pytest.skip("set FEDSPEAK_TEST_DATA to the folder that holds us-banks/, fomc/ and formats/")
    return Path(folder)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FEDSPEAK_CACHE", str(tmp_path_factory.mktemp("cache")))
