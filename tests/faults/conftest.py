import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path():
    """Crashes and failing writes are tested in the system's temporary folder, not on the RAM disk."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()
