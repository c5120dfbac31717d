import pytest

from tests.landing.shop import Shop


@pytest.fixture
def shop(project):
    """Without git's hooks, which are most of the time that a commit takes."""
    project.tur("init", "--no-hooks")
    return Shop(project.path)


@pytest.fixture
def guarded(project):
    project.tur("init")
    return Shop(project.path)
