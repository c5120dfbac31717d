"""The demo's stand-in for a coding agent. `tur run` starts it in a task's worktree, and it follows a script.

Each task has two scripts: the first attempt makes a mistake that real agents make, and the second does the work
properly. The agents leave marker files in a shared folder, to count their attempts and to wait for each other.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from turgit.setup.demo.project import FILES, test_file

MARKERS_VARIABLE = "TUR_DEMO_MARKERS"
_WAIT_SECONDS = 60


def command_line(command: str) -> list[str]:
    """Return the arguments that run a command without a shell, with this Python as `tur`."""
    program, *args = shlex.split(command)
    if program == "tur":
        return [sys.executable, "-P", "-m", "turgit", *args]
    return [program, *args]


def _run(command: str) -> None:
    print(f"$ {command}", flush=True)
    subprocess.run(command_line(command), stderr=subprocess.STDOUT, check=False)


def _write(path: str, content: str) -> None:
    Path(path).write_text(content, encoding="utf-8", newline="\n")


def _finish(summary: str) -> None:
    _run("git add .")
    _run(f"git commit -qm {shlex.quote(summary)}")
    _run(f"tur task complete -n {shlex.quote(summary)}")


def _marker(name: str) -> Path:
    return Path(os.environ[MARKERS_VARIABLE], name)


def _wait_for(name: str) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not _marker(name).exists() and time.monotonic() < deadline:
        time.sleep(0.05)


def _start_coupons_and_crash() -> None:
    _write("coupons.py", "def apply(total, percent):\n    return total * (100 - percent) / 100\n")
    _wait_for("trespassed")  # keep the claim until the other agent has run into it
    sys.exit("out of memory")


def _finish_coupons() -> None:
    _run("git status --short")
    _write("tests/test_coupons.py", test_file("coupons", ten_percent="coupons.apply(50, 10), 45"))
    _finish("Add percentage coupons")


def _break_shipping() -> None:
    _write("shipping.py", "def fee(total):\n    return 0 if total >= 50 else 5\n")
    _write("tests/test_free_shipping.py", test_file("shipping", large_order="shipping.fee(50), 0"))
    _finish("Ship large orders for free")


def _fix_shipping() -> None:
    _write("shipping.py", "def fee(total):\n    return 5 if 0 < total < 50 else 0\n")
    _finish("Ship large orders for free, and still charge nothing for an empty cart")


def _trespass_and_weaken_a_test() -> None:
    _wait_for("SHOP-1")
    _write("coupons.py", "def apply(total, percent):\n    return round(total)\n")
    _run("git add coupons.py")
    _run("git commit -qm 'Round coupons too'")
    _marker("trespassed").touch()
    _run("git rm -qf coupons.py")
    _write("cart.py", "def total(prices):\n    return round(sum(prices), 2)\n")
    _write("tests/test_cart.py", test_file("cart", refund="cart.total([5, -8]), -3"))
    _finish("Round the total. All tests pass")


def _round_properly() -> None:
    _write("cart.py", "def total(prices):\n    return round(max(sum(prices), 0), 2)\n")
    _write("tests/test_cart.py", FILES["tests/test_cart.py"])
    _write("tests/test_rounding.py", test_file("cart", cents="cart.total([0.1, 0.2]), 0.3"))
    _finish("Round the total, and keep it from going negative")


_SCRIPTS = {
    "SHOP-1": (_start_coupons_and_crash, _finish_coupons),
    "SHOP-2": (_break_shipping, _fix_shipping),
    "SHOP-3": (_trespass_and_weaken_a_test, _round_properly),
}


def main() -> None:
    """Follow the script for this task and attempt."""
    task_id = os.environ["TUR_TASK_ID"]
    first, second = _SCRIPTS[task_id]
    script = second if _marker(task_id).exists() else first
    _marker(task_id).touch()
    script()


if __name__ == "__main__":
    main()
