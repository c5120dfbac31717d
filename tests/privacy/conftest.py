from tests.library import team

__all__ = ["team"]
