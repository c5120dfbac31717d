"""A package index for Python and a registry for Node, on loopback, so that real installers need no network.

Build backends and pytest are repacked from the environment that runs the tests. Both registries also offer
`rounding`, whose version 2.0.0 gives wrong results, and `labels`, which no project starts with.
"""

import base64
import contextlib
import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

REPACKED = ("pip", "pytest", "setuptools", "hatchling", "editables", "poetry-core")
ROUNDING_VERSIONS = {"1.0.0": "", "1.1.0": "", "2.0.0": " + 1"}
TEST_RUNNER = """#!/usr/bin/env node
const path = require("path");
for (const name of require("fs").readdirSync("test")) require(path.resolve("test", name));
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # uv hangs up once it has read a wheel's metadata
            super().handle()

    def log_message(self, *args):
        pass


class Registry:
    def __init__(self, folder):
        self.folder = folder
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.python_url = f"{self.url}/python/"
        self.node_url = f"{self.url}/node/"
        for name in REPACKED:
            self.repack(name)
        for version, error in ROUNDING_VERSIONS.items():
            self.add_python_module(
                "rounding", version, f"def whole(value):\n    return round(value){error}\n"
            )
            code = f"exports.whole = (value) => Math.round(value){error};\n"
            self.add_node_package("rounding", version, code)
        self.add_python_module("labels", "1.0.0", "CURRENCY = 'EUR'\n")
        self.add_node_package("labels", "1.0.0", "exports.CURRENCY = 'EUR';\n")
        self.add_node_package("run-tests", "1.0.0", TEST_RUNNER, bin={"run-tests": "index.js"})
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def wheel(self, name, version):
        """Return the path of a wheel."""
        return self.folder / "python" / name / f"{name.replace('-', '_')}-{version}-py3-none-any.whl"

    def repack(self, name):
        """Make wheels of an installed package and of its dependencies."""
        installed = metadata.distribution(name)
        files = {}
        for path in installed.files:
            if path.parts[0] != ".." and path.suffix != ".pyc" and path.name not in ("RECORD", "INSTALLER"):
                files[path.as_posix()] = path.read_binary()
        (metadata_path,) = [path for path in files if re.fullmatch(r"[^/]*-info/METADATA", path)]
        for line in installed.requires or []:
            requirement = Requirement(line)
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                self.repack(requirement.name)
            else:  # a lock file covers every platform, but we have only this one's packages
                files[metadata_path] = files[metadata_path].replace(f"Requires-Dist: {line}\n".encode(), b"")
        self._write_wheel(canonicalize_name(name), installed.version, files)

    def add_python_module(self, name, version, code):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": code,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        self._write_wheel(name, version, {path: text.encode() for path, text in files.items()})

    def _write_wheel(self, name, version, files):
        path = self.wheel(name, version)
        path.parent.mkdir(parents=True, exist_ok=True)
        record_path = f"{name.replace('-', '_')}-{version}.dist-info/RECORD"
        record = f"{record_path},,\n"
        with zipfile.ZipFile(path, "w") as wheel:
            for entry, data in files.items():
                wheel.writestr(entry, data)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
                record += f"{entry},sha256={digest},{len(data)}\n"
            wheel.writestr(record_path, record)

    def add_node_package(self, name, version, code, **fields):
        manifest = {"name": name, "version": version, **fields}
        tarball = self.folder / "node" / f"{name}-{version}.tgz"
        tarball.parent.mkdir(exist_ok=True)
        with tarfile.open(tarball, "w:gz") as archive:
            for entry, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
                member = tarfile.TarInfo(f"package/{entry}")
                member.size = len(text)
                member.mode = 0o755
                archive.addfile(member, io.BytesIO(text.encode()))
        listing = tarball.with_name(name)
        versions = json.loads(listing.read_text())["versions"] if listing.exists() else {}
        checksum = hashlib.sha1(tarball.read_bytes()).hexdigest()
        versions[version] = manifest | {"dist": {"tarball": self.node_url + tarball.name, "shasum": checksum}}
        listing.write_text(json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": versions}))
