"""GitHub's published GraphQL schema and OpenAPI description, from its npm packages, kept in a cache."""

import functools
import json
import os
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import graphql
import jsonschema
import platformdirs

CACHE = Path(os.environ.get("TURGIT_SCHEMA_CACHE") or platformdirs.user_cache_dir("turgit-github-schemas"))
# Each test gets a scratch HOME and a proxy, with which npm would not find its registry.
_ENVIRONMENT = dict(os.environ)


def _file(package, member):
    path = CACHE / f"{package.replace('/', '-')}-{Path(member).name}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            subprocess.run(["npm", "pack", "--silent", package], cwd=folder, env=_ENVIRONMENT, check=True)
            with tarfile.open(next(Path(folder).glob("*.tgz")), "r|gz") as archive:
                entry = next(each for each in archive if each.name == f"package/{member}")
                Path(folder, "file").write_bytes(archive.extractfile(entry).read())
            Path(folder, "file").replace(path)
    return path.read_text("utf-8")


@functools.cache
def graphql_schema():
    source = _file("@octokit/graphql-schema@16.0.0", "schema.graphql")
    return graphql.build_schema(source, assume_valid=True, no_location=True)


@functools.cache
def _openapi():
    def allow_null(rule):
        return {"anyOf": [{"type": "null"}, rule]} if rule.get("nullable") is True else rule

    return json.loads(
        _file("@octokit/openapi@24.0.0", "generated/api.github.com.json"), object_hook=allow_null
    )


def check_rest(method, path, status, body):
    """Raise unless GitHub documents this request, and this reply to it."""
    description = _openapi()
    (template,) = (
        each for each in description["paths"] if re.fullmatch(re.sub(r"{[^}]+}", "[^/]+", each), path)
    )
    response = description["paths"][template][method.lower()]["responses"][str(status)]
    if "$ref" in response:
        response = description["components"]["responses"][response["$ref"].rpartition("/")[2]]
    if body is not None:
        rule = response["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator({"allOf": [rule], "components": description["components"]}).validate(body)
