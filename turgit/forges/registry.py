"""Finds the forge behind the project's remote."""

from __future__ import annotations

import re
from typing import NamedTuple

from turgit.errors import ForgeError
from turgit.forges import gitea, github
from turgit.forges.base import Forge
from turgit.git import Repo
from turgit.model.settings import ForgeType

_REPOSITORY = r"(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?/*"
_WEB_URL = re.compile(rf"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/]+(?:/.+)?)/{_REPOSITORY}")
_SSH_URL = re.compile(rf"(?:(?:git\+)?ssh|git)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/{_REPOSITORY}")
_SCP_URL = re.compile(rf"(?:[^/]*@)?(?P<host>[^/:]{{2,}}):/?{_REPOSITORY}")


class Address(NamedTuple):
    url: str
    """The forge's web address, without any user or password."""
    repository: str


def without_tokens(repo: Repo, keep_github: bool) -> dict[str, str]:
    """Return the repository's environment without the forges' tokens, except those that git needs to log in."""
    helpers = repo.run("config", "--get-regexp", r"^credential\..*helper$").text
    unwanted = ["GITEA_TOKEN"]
    if not (keep_github or "auth git-credential" in helpers):
        unwanted += ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    return {name: value for name, value in repo.env.items() if name not in unwanted or name in helpers}


def parse(remote_url: str) -> Address | None:
    """Return the forge and the repository that a remote's URL names, or None for a local path."""
    match = _WEB_URL.fullmatch(remote_url) or _SSH_URL.fullmatch(remote_url) or _SCP_URL.fullmatch(remote_url)
    if match is None:
        return None
    host = "github.com" if match["host"] in ("ssh.github.com", "www.github.com") else match["host"]
    return Address(f"{match.groupdict().get('scheme', 'https')}://{host}", match["repository"])


def connect(repo: Repo, remote: str | None, forge_type: ForgeType | None) -> Forge:
    """Return the forge of a remote. Without a `forge_type`, the host's name or its answer tells which it is."""
    if remote is None:
        raise ForgeError("this repository has no remote", "add one: git remote add origin URL")
    # The first has `url.*.insteadOf` applied, which may expand a shorthand or lead to a local mirror.
    urls = (repo.run("remote", "get-url", "--", remote).text, repo.config(f"remote.{remote}.url") or "")
    remote_url = next(filter(parse, urls), "")
    address = parse(remote_url) or _from_gh_variables(repo)
    if address is None:
        raise ForgeError(
            f"the remote {remote} is on no forge", "without one, land the work: tur task land --push"
        )
    # This is git's config and not a setting, so that another clone can't have the token sent elsewhere.
    url = (repo.config("tur.forgeUrl") or address.url).rstrip("/")
    if not re.match(r"https?://\w", url):
        raise ForgeError("tur.forgeUrl is no web address", "correct it: git config tur.forgeUrl https://HOST")
    if (forge_type or _detect(repo, url)) == "github":
        return github.GitHub(repo.env, url, address.repository)
    return gitea.Gitea(repo, url, address.repository, remote_url)


def _from_gh_variables(repo: Repo) -> Address | None:
    """Return the repository that `gh` is told to use, if any."""
    named = repo.env.get("GH_REPO", "")
    if named.count("/") == 1:
        named = f"{repo.env.get('GH_HOST', 'github.com')}/{named}"
    return parse(f"https://{named}") if named else None


def _detect(repo: Repo, url: str) -> ForgeType:
    host = url.partition("://")[2].lower()
    if host in ("github.com", repo.env.get("GH_HOST")) or host.endswith(".ghe.com"):
        return "github"
    if gitea.is_served_at(url):
        return "gitea"
    raise ForgeError(
        f"can't tell which forge {url} is; turgit knows GitHub, Gitea and Forgejo",
        "say it, with github or gitea: tur config write forge.type github",
    )
