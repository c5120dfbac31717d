"""The `tur` process loads one of turgit's modules only when it is first used."""

import subprocess
import sys
import textwrap


def run(script):
    prelude = "import sys\nfrom turgit import lazy_imports\nlazy_imports.turn_on()\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(script)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_module_loads_on_first_use_and_shares_its_variables():
    run("""
        from turgit import times, tokens
        assert "turgit.times" not in sys.modules
        assert times.MINUTE == 60
        sys.modules["turgit.times"].MINUTE = 61
        assert times.MINUTE == 61 and not hasattr(times, "nothing")

        tokens.estimate = len
        assert sys.modules["turgit.tokens"].estimate is len
    """)


def test_threads_never_see_a_half_loaded_module():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        from turgit.privacy import secrets
        sys.setswitchinterval(1e-6)
        with ThreadPoolExecutor(16) as pool:
            assert all(pool.map(lambda _: secrets.map_strings("a", str.upper) == "A", range(64)))
    """)


def test_after_load_all_no_module_is_left_to_load():
    run("""
        from turgit.privacy import outgoing
        lazy_imports.load_all()
        assert {"turgit.privacy.outgoing", "turgit.privacy.private_keys"} <= sys.modules.keys()
        from turgit import tokens
        assert tokens is sys.modules["turgit.tokens"]
    """)
