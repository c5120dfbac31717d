from tests.landing.conftest import guarded, shop  # noqa: F401
