from tests.library import team
from tests.sync.network import network

__all__ = ["network", "team"]
