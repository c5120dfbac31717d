from tests.landing.conftest import guarded, shop  # noqa: F401
from tests.library import team  # noqa: F401
