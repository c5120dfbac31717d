import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.library import assert_sound

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("failing a file operation takes Linux and a C compiler")
    built = tmp_path_factory.mktemp("shim") / "failing_io.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-o", built, HERE / "failing_io.c", "-ldl"],
        check=True,
    )
    return built


@pytest.mark.parametrize("how", ["once", "persistently"])
@pytest.mark.parametrize("error", ["ENOSPC", "EIO", "EACCES"])
def test_a_transaction_is_whole_or_absent_whichever_file_operation_fails(project, shim, tmp_path, error, how):
    control = tmp_path / "control"
    control.write_bytes(bytes(16))
    env = {
        "LD_PRELOAD": str(shim),
        "FAILING_IO_CONTROL": str(control),
        "FAILING_IO_FOLDER": f"{project.path}/.git",
    }
    done = project.run(sys.executable, HERE / "failing_writer.py", error, how, env=env)
    outcomes = json.loads(done.stdout)
    assert outcomes["refused"] >= 20 and outcomes["stored"] >= 10, outcomes  # the shim really bit
    assert project.json("verify", "--strict")["status"] == "ok"
    assert_sound(project)
