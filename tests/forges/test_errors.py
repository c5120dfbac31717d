"""Finding the forge, and what its failures look like."""

import socket
import time

import pytest

from tests.forges import gitea_server
from tests.forges.steps import on_gitea, on_github
from turgit.forges import gitea, registry
from turgit.git import Repo


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://github.com/o/r", "https://github.com"),
        ("https://name:hunter2@github.com/o/r.git/", "https://github.com"),
        ("git@github.com:o/r.git", "https://github.com"),
        ("ssh://git@ssh.github.com:443/o/r.git", "https://github.com"),
        ("ssh://git@code.example:2222/o/r", "https://code.example"),
        ("http://code.example:3000/forge/o/r.git", "http://code.example:3000/forge"),
        ("/srv/o/r.git", None),
        ("../o/r", None),
        ("C:/o/r", None),
        ("file:///o/r", None),
    ],
)
def test_a_remotes_url_gives_the_forges_address_without_a_password(remote, url):
    assert registry.parse(remote) == (url and (url, "o/r"))


def test_a_remote_that_is_no_forge_or_is_down_gets_a_clear_error(project):
    def error():
        return project.refused("ForgeError", "import", "--issues", "agent")

    assert "no remote" in error()["message"]
    project.git("remote", "add", "origin", "../elsewhere.git")
    assert "on no forge" in error()["message"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.git(
            "remote", "set-url", "origin", f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}/o/r.git"
        )
        assert "doesn't answer" in error()["message"] and "hunter2" not in str(error())
        project.tur("config", "write", "forge.type", "gitea")
        assert "Gitea" in error()["message"] and "hunter2" not in str(error())
    project.refused("UsageError", "import")
    project.refused("UsageError", "import", "plan.md", "--issues", "agent")


@pytest.mark.slow
def test_an_expired_token_is_named_as_the_cause_and_is_not_shown(clone, host):
    clone.done("alice", "A", {"a.txt": "one\n"})
    expired = dict.fromkeys(("GH_TOKEN", "GITEA_TOKEN"), "expired0token")
    error = clone.refused("ForgeError", "task", "publish", "A", env=expired)
    assert "may have expired" in error["message"] and "expired0token" not in str(error)
    assert "gh auth login" in error["hint"] or "GITEA_TOKEN" in error["hint"]
    debug_log = clone.run("git-tur", "-v", "task", "publish", "A").stderr
    assert "git push" in debug_log and host.token not in debug_log
    assert not [
        each
        for each in (clone.path / ".git").rglob("*")
        if each.is_file() and host.token.encode() in each.read_bytes()
    ]


@pytest.mark.slow
@on_github
def test_a_rate_limit_says_how_long_to_wait_and_a_server_error_is_worth_a_retry(clone, host):
    used_up = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    for reply, words, seconds in (
        ((200, used_up, limited), "rate limit", 1800),
        (
            (403, {"Retry-After": "300"}, {"message": "You have exceeded a secondary rate limit"}),
            "rate limit",
            300,
        ),
        ((502, {}, "<html>Bad gateway</html>"), "doesn't answer", 0),
        ((200, {}, "<html>Log in to this network</html>"), "doesn't answer", 0),
    ):
        host.intercept = lambda request, reply=reply: reply
        error = clone.refused("ForgeError", "import", "--issues", "agent")
        assert words in error["message"] and seconds * 0.9 <= error["details"]["retry_seconds"] <= seconds


@pytest.mark.slow
@on_gitea
def test_giteas_token_may_come_from_the_credential_helper(clone, host, monkeypatch):
    host.add_issue("One")
    monkeypatch.delenv("GITEA_TOKEN")
    assert clone.json("import", "--issues", "agent")["created"] == 1
    clone.git("config", "--global", "--unset", "credential.helper")
    assert "GITEA_TOKEN" in clone.refused("ForgeError", "import", "--issues", "agent")["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("user", ["owner", "agent"])
def test_in_a_gitea_organisation_a_team_that_only_reads_has_no_write_access(project, gitea_instance, user):
    server = gitea_instance
    organisation = f"organisation-{user}"
    server.call("owner", "POST", "/orgs", {"username": organisation})
    host = gitea_server.GiteaHost(server, organisation)
    for level, members in (("write", ["agent", "reviewer"]), ("read", ["outsider"])):
        units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), level)
        fields = {"name": level, "permission": level, "units_map": units, "includes_all_repositories": True}
        team = server.call("owner", "POST", f"/orgs/{organisation}/teams", fields)
        for member in members:
            server.call("owner", "PUT", f"/teams/{team['id']}/members/{member}")
    repo = Repo(project.path)
    repo.env["GITEA_TOKEN"] = server.tokens[user]
    forge = gitea.Gitea(repo, server.url, host.repository, host.url)
    assert [forge.can_write(each) for each in ("reviewer", "outsider", "nobody")] == [True, False, False]
