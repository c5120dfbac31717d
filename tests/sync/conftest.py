from tests.sync.network import network, pair
from tests.sync.web import web

__all__ = ["network", "pair", "web"]
