"""Each way in which a host fails is told from the others, for the sync of the state and for the push of the trunk."""

import shlex
import sys

import pytest

from tests.sync.network import needs_sh, through_ssh
from tests.sync.test_refusals import refused
from turgit.errors import SyncError
from turgit.git import Repo, transfers
from turgit.git.branches import Branches

pytestmark = [pytest.mark.slow, needs_sh]

TOKEN = "ghp_" + "a1B2" * 9
UNKNOWN_WORDS = "Ce dépôt est fermé."

# A proc-receive hook can reject a ref with any reason, as a host's own server does. It rejects the first pushes,
# and then hands the ref back to git. With `moves`, a rival's commit arrives during each rejected push.
PROC_RECEIVE = """
import os, subprocess, sys

def read():
    lines = []
    while size := int(sys.stdin.buffer.read(4), 16):
        lines.append(sys.stdin.buffer.read(size - 4).decode())
    return lines

def write(*lines):
    print("".join(f"{len(line) + 4:04x}{line}" for line in lines) + "0000", end="", flush=True)

def git(*args):
    return subprocess.check_output(["git", *args], text=True).strip()

reason, times, moves = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
read()
write("version=1")
old, new, ref = read()[0].split()
with open("tries", "a") as tries:
    tries.write("x")
if os.path.getsize("tries") > times:
    write(f"ok {ref}", "option fall-through")
else:
    if moves:
        git("update-ref", ref, git("commit-tree", "-m", "A rival", "-p", old, old + "^{tree}"))
    write(f"ng {ref} {reason}")
"""


def reject(network, reason, times=1000, moves=False):
    program = network.path / "proc_receive.py"
    program.write_text(PROC_RECEIVE)
    network.remote.git("config", "receive.procReceiveRefs", "refs")
    network.hook(
        "proc-receive", shlex.join(["exec", sys.executable, str(program), reason, str(times), str(moves)])
    )


def protect_pushes(network):
    explanation = "".join(f"echo '    Advice, line {number}.'\n" for number in range(15))
    network.hook(
        "pre-receive",
        f"echo 'GH013: PUSH PROTECTION'\n{explanation}echo '  path: conf/app.ini:7'; echo {TOKEN}\n{explanation}exit 1",
    )


def test_a_fault_of_the_server_is_retried_and_never_called_a_rule(network, pair):
    alice, _ = pair
    reject(network, "Internal Server Error", times=3)
    assert alice.claim("T")["confirmed"]
    alice.create("U")
    alice.set("sync.timeout", 1)
    reject(network, "Internal Server Error")
    with pytest.raises(SyncError, match="Internal Server Error") as caught:
        alice.claim("U")
    assert caught.value.hint.startswith("try again")


@pytest.mark.parametrize("reason", ["TF401028: someone else updated it", "E42 in words nobody knows"])
def test_a_lost_race_is_retried_whatever_the_host_calls_it(network, pair, reason, monkeypatch):
    monkeypatch.setattr("turgit.sync.engine._MAX_DECLINES", 2)
    reject(network, reason, times=3, moves=True)
    assert pair[0].claim("T")["confirmed"]


def test_unknown_words_while_the_ref_stands_still_are_a_rule(network, pair):
    reject(network, "E42 in words nobody knows")
    error = refused(pair[0])
    assert "E42" in error.message and "server's rule" in error.hint


@pytest.mark.parametrize("said", [UNKNOWN_WORDS, "", "could not resolve your account"])
def test_an_ssh_server_that_answered_is_not_offline(pair, said):
    alice, _ = pair
    through_ssh(alice, f"echo {shlex.quote(said)} >&2; exit 1")
    error = refused(alice)
    assert said in error.message and "git ls-remote origin" in error.hint


@pytest.mark.parametrize("script", ["echo 'the jump host is asleep' >&2; exit 255", "no-such-ssh"])
def test_an_ssh_client_that_reached_nobody_is_offline(pair, script):
    alice, _ = pair
    through_ssh(alice, script)
    assert alice.claim("T")["confirmed"] is False


def test_a_web_server_that_answers_with_a_page_is_not_offline(web, pair, monkeypatch):
    alice, _ = pair
    alice.point_at(web.url)
    page = (200, ["Content-Type: text/html"], b"<html>\tSign in</html>\n")
    monkeypatch.setattr(web.RequestHandlerClass, "do_GET", lambda request: request.answer(*page))
    assert "URL" in refused(alice).hint


@pytest.mark.parametrize(("scheme", "status"), [("http", 302), ("http", 408), ("https", 200)])
def test_a_redirect_loop_a_408_and_a_port_without_tls_are_not_offline(web, pair, monkeypatch, scheme, status):
    def answer(request):
        request.request.recv(65536)
        head = f"HTTP/1.0 {status} X\r\nLocation: /again\r\nContent-Length: 0\r\n\r\n"
        request.wfile.write(head.encode())

    alice, _ = pair
    alice.point_at(web.url.replace("http", scheme, 1))
    monkeypatch.setattr(web.RequestHandlerClass, "handle", answer)
    assert "URL" in refused(alice).hint


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("this repository has exceeded its size limit", "free some space"),
        ("Commits must have verified signatures", "doesn't sign"),
    ],
)
def test_a_rule_for_every_ref_is_not_met_with_another_ref(network, pair, said, remedy):
    network.hook("pre-receive", f"echo '{said}'; exit 1")
    hint = refused(pair[0]).hint
    assert remedy in hint and "--remote-ref" not in hint


def test_push_protection_of_the_state_names_the_place_and_a_purge_helps(network, pair):
    alice, _ = pair
    alice.create("U", "The password is swordfish-42")
    protect_pushes(network)
    error = refused(alice)
    assert "conf/app.ini:7" in error.message and TOKEN not in error.message

    network.hook("pre-receive", "read old new ref; ! git log -p $new | grep -q swordfish-42")
    alice.project.run(*error.hint.rpartition(": ")[2].split(), stdin="swordfish-42")
    assert alice.claim("T")["confirmed"]


@pytest.fixture
def author(network):
    """A clone whose trunk is one commit ahead of the remote's."""
    clone = network.clone("author")
    clone.init()
    clone.project.commit({"a.py": "1"})
    clone.project.git("push", "-q", "origin", "main")
    clone.project.commit({"a.py": "2"})
    return clone


def push_trunk(clone, seconds=60):
    repo = Repo(clone.project.path)
    return transfers.push(Branches(repo, None), repo.head, "main", seconds)


def own_hook(clone, script):
    clone.project.write({".git/hooks/pre-push": f"#!/bin/sh\n{script}\n"})
    (clone.project.path / ".git/hooks/pre-push").chmod(0o755)


@pytest.mark.parametrize(
    ("reason", "moves", "remedy", "is_transient"),
    [
        ("Internal Server Error", False, "later", True),
        ("TF401028: someone else updated it", True, "first", True),
        ("E42 in words nobody knows", True, "first", True),
        ("E42 in words nobody knows", False, "rule", False),
        ("protected branch hook declined", False, "pull request", False),
        ("refusing to allow this token to change workflows", False, "token", False),
    ],
)
def test_the_verdict_on_the_trunk_decides_the_remedy(network, author, reason, moves, remedy, is_transient):
    reject(network, reason, times=1, moves=moves)
    failure = push_trunk(author)
    assert reason in failure.reason and remedy in failure.hint and failure.is_transient == is_transient


def test_push_protection_of_the_trunk_names_the_place(network, author):
    protect_pushes(network)
    failure = push_trunk(author)
    assert "conf/app.ini:7" in failure.reason and TOKEN not in failure.reason
    assert "revoke" in failure.hint and not failure.is_transient


@pytest.mark.parametrize("stream", ["1", "2"])
def test_the_clones_own_hook_is_named_whatever_it_prints(author, stream):
    own_hook(
        author, f"git status >/dev/null; echo 'warning: Internal Server Error in a.py' >&{stream}; exit 1"
    )
    failure = push_trunk(author)
    assert failure.reason.startswith("this clone's pre-push hook") and "Error in a.py" in failure.reason
    assert "pre-push" in failure.hint and not failure.is_transient


def test_a_hook_that_hangs_is_named(author):
    own_hook(author, "exec sleep 600")
    assert "hook stopped the push of main: it did not finish" in push_trunk(author, seconds=2).reason


def test_a_hook_that_passed_is_not_blamed(network, author):
    own_hook(author, "echo all is well")
    network.hook("pre-receive", "echo Sign your commits; exit 1")
    assert push_trunk(author).reason.startswith("origin refused main: Sign your commits")
    network.hook("pre-receive", None)
    assert push_trunk(author) is None


def test_a_read_only_token_is_named_for_the_trunk_and_the_state(web, author):
    author.create("T")
    author.sync()
    author.point_at(web.url)
    web.refuse = lambda request: 403 if "receive-pack" in request.path else None
    failure = push_trunk(author)
    assert (
        "403" in failure.reason and "rights to write to origin" in failure.hint and not failure.is_transient
    )
    assert "rights to write to origin" in refused(author).hint


def test_a_push_that_arrived_without_an_answer_succeeds(network, author):
    network.hook("post-receive", "exec sleep 600")
    assert push_trunk(author, seconds=2) is None


def test_an_unreachable_remote_is_transient_and_the_reasons_are_masked(author):
    through_ssh(author, f"echo 'no route for {TOKEN}' >&2; exit 255")
    failure = push_trunk(author)
    assert failure.is_transient and "no route for [REDACTED]" in failure.reason
    assert transfers.fetch(Branches(Repo(author.project.path), None), "main", 60) == "no route for [REDACTED]"
