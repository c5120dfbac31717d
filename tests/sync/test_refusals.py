"""A remote that says no is told from one that says nothing, and each no comes with its reason and its remedy."""

import json
import shlex

import pytest

from tests.sync.network import eventually, needs_sh, through_ssh
from turgit.errors import SyncError, TaskClaimedError
from turgit.session import wake
from turgit.setup import doctor
from turgit.tasks import finish
from turgit.tasks.claims import claims

pytestmark = pytest.mark.slow


def refused(clone):
    """A claim must fail, leave nothing behind, and not advise an end to sharing."""
    before = clone.tip()
    with pytest.raises(SyncError) as caught:
        clone.claim("T")
    assert clone.tip() == before and "unset" not in caught.value.hint
    return caught.value


@pytest.mark.parametrize(
    ("status", "reason", "remedy"),
    [(401, "could not read Username", "token"), (403, "403", "rights"), (404, "not found", "URL")],
)
def test_an_http_refusal_fails_a_claim_at_the_first_request(web, pair, status, reason, remedy):
    alice, _ = pair
    alice.set("sync.auto", True)
    alice.point_at(web.url)
    web.refuse = lambda request: status
    error = refused(alice)
    assert reason in error.message and remedy in error.hint and web.requests == 1
    with pytest.raises(SyncError, match=reason):
        alice.sync()
    assert alice(wake.wake)["briefing"] and alice.warned(reason, remedy)
    (check,) = [each for each in doctor.doctor(alice.ws)["checks"] if each["name"] == "sync"]
    assert reason in check["detail"] and remedy in check["hint"]
    web.refuse = lambda request: None
    assert alice.claim("T")["confirmed"]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_and_counts_as_silent_only_in_the_end(web, pair, status):
    alice, _ = pair
    alice.point_at(web.url)
    web.refuse = lambda request: status if web.requests in (1, 3) else None  # each half of a push fails once
    assert alice.claim("T")["confirmed"]
    alice.set("sync.timeout", 0.5)
    web.refuse = lambda request: status
    assert alice.start("U")["confirmed"] is False and alice.warned(str(status), "unconfirmed")


SSH_NOISE = """Warning: Permanently added 'forge' (ED25519) to the list of known hosts.
** WARNING: connection is not using a post-quantum key exchange algorithm.
** This session may be vulnerable to "store now, decrypt later" attacks.
""" + "".join(f"Line {number} of our terms of use.\n" for number in range(9))
RULER = f"remote: \nremote: {'=' * 72}\nremote: \n"


@needs_sh
@pytest.mark.parametrize(
    ("before", "reason", "after", "remedy"),
    [
        (SSH_NOISE, "git@forge: Permission denied (publickey).", "", "ssh-agent"),
        ("@@@@@@@@@@@@\n", "Host key verification failed.", "", "host's key"),
        (
            f"{RULER}remote: ",
            "ERROR: You are not allowed to push code to this project.",
            RULER,
            "--read-only",
        ),
        (f"{RULER}remote: ", "The project you were looking for could not be found.", RULER, "URL"),
        ("", "ERROR: Permission to team/shop.git denied to deploy key", "", "--read-only"),
    ],
    ids=["key", "host key", "rights", "no project", "deploy key"],
)
def test_the_reason_is_found_among_banners_and_rulers(pair, before, reason, after, remedy):
    alice, _ = pair
    said = f"{before}{reason}\n{after}"
    through_ssh(alice, f"printf %s {shlex.quote(said)} >&2; exit 1")
    error = refused(alice)
    assert reason in error.message and remedy in error.hint
    assert "==" not in error.message and "quantum" not in error.message


@needs_sh
@pytest.mark.parametrize(
    "said",
    [
        "ssh: connect to host forge port 22: Permission denied",
        "ssh: Could not resolve hostname forge: Temporary failure in name resolution",
        "fatal: unable to access 'x': CONNECT tunnel failed, response 403",
    ],
)
def test_a_sandbox_or_a_proxy_that_blocks_the_way_is_no_refusal(pair, said):
    alice, _ = pair
    through_ssh(alice, f"echo {shlex.quote(said)} >&2; exit 255")
    assert alice.claim("T")["confirmed"] is False and alice.warned(said)


def test_a_push_rule_is_quoted(network, pair):
    rule = "Commit message does not follow the pattern JIRA-[0-9]+"
    network.hook("pre-receive", f"echo; echo =========; echo; echo '{rule}'; echo =========; exit 1")
    error = refused(pair[0])
    assert rule in error.message and "--remote-ref" in error.hint and "tur sync --read-only" in error.hint


@pytest.mark.parametrize("side", ["transfer", "uploadpack"])
def test_a_hidden_ref_is_named_as_the_cause_and_the_hint_works(network, pair, side):
    alice, bob = pair
    bob.start("U")
    network.remote.git("config", f"{side}.hideRefs", "refs/tur")
    hint = refused(alice).hint
    assert "hide refs/tur/state" in hint
    alice.project.run(*hint.rpartition(": ")[2].split())
    assert alice.claim("T")["confirmed"]


@needs_sh
@pytest.mark.slow
@pytest.mark.parametrize("variable", ["GIT_ASKPASS", "SSH_ASKPASS"])
def test_only_a_command_that_someone_waits_for_may_ask_for_a_password(network, web, pair, variable):
    alice, _ = pair
    alice.set("sync.auto", True)
    alice.project.commit({"a.py": ""})
    alice.project.tur("init")
    alice.point_at(web.url)
    asked, program = network.path / "asked", network.path / "askpass"
    program.write_text(f"#!/bin/sh\necho >> {asked}\necho word\n")
    program.chmod(0o755)
    options = {"agent": "alice", "env": {variable: str(program)}}
    web.refuse = lambda request: 401

    payload = json.dumps({"cwd": str(alice.project.path)})
    alice.project.tur("hook", "run", "claude", "start", stdin=payload, **options)
    assert "not synced" in alice.project.git("push", network.remote.path, "main", **options).stderr
    alice.project.tur("hook", "run", "claude", "end", stdin=payload, **options)  # starts a background sync
    eventually(lambda: web.requests >= 3)
    alice.project.refused("SyncError", "task", "claim", "T", **options)
    assert asked.read_text().count("\n") == 2  # the claim's one question for a name, and one for a password

    web.refuse = lambda request: None if request.headers["Authorization"] else 401
    assert alice.project.json("task", "claim", "T", **options)["confirmed"]


@pytest.mark.parametrize("command", ["init", "sync"])
def test_a_read_only_clone_respects_the_remotes_claims_and_never_pushes(network, pair, command):
    alice, _ = pair
    alice.set("sync.auto", True)
    alice.create("U")
    alice.sync()
    hosted = network.clone("hosted")
    hosted.project.tur(command, "--read-only")
    alice.claim("T")
    network.hook("pre-receive", "echo >> pushed; exit 1")
    with pytest.raises(TaskClaimedError, match="alice"):
        hosted.claim("T")
    task = hosted(claims.claim_next)
    assert (task["task_id"], task["confirmed"]) == ("U", False) and hosted.warned("only reads", "unconfirmed")
    assert (hosted.standing()["read_only"], hosted.standing()["unconfirmed"]) == (True, ["U"])
    hosted(wake.wake), hosted(finish.complete)
    assert hosted.sync()["pushed"] == 0 and hosted.warned("read-only")
    assert [each["ok"] for each in doctor.doctor(hosted.ws)["checks"] if each["name"] == "sync"] == [True]
    assert not (network.remote.path / "pushed").exists()

    network.hook("pre-receive", None)
    hosted.project.git("config", "--unset", "tur.readOnly")
    assert network.converge(hosted, alice) == [] and alice.show("U")["status"] == "completed"
