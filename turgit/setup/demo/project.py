"""The demo's project: a shop of two functions, their tests, and a plan of three tasks."""

from __future__ import annotations

PLAN = """\
- [ ] SHOP-1 Add coupons
  - files: coupons.py, tests/test_coupons.py
- [ ] SHOP-2 Ship orders of $50 or more for free
  - files: shipping.py, tests/test_free_shipping.py
- [ ] SHOP-3 Round the total to whole cents
  - files: cart.py, tests/test_rounding.py
"""


def test_file(module: str, **cases: str) -> str:
    """Return the source of a unittest module. Each case is a test's name and the arguments of its `assertEqual`."""
    source = f"import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):"
    for name, arguments in cases.items():
        source += f"\n    def test_{name}(self):\n        self.assertEqual({arguments})\n"
    return source


FILES = {
    ".gitignore": "__pycache__/\n",
    "plan.md": PLAN,
    "cart.py": "def total(prices):\n    return max(sum(prices), 0)\n",
    "shipping.py": "def fee(total):\n    return 5 if total else 0\n",
    "tests/__init__.py": "",
    "tests/test_cart.py": test_file("cart", refund="cart.total([5, -8]), 0"),
    "tests/test_shipping.py": test_file(
        "shipping", small_order="shipping.fee(20), 5", empty_cart="shipping.fee(0), 0"
    ),
}
