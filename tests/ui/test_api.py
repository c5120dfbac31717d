"""The HTTP routes, and who may use them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from turgit.session import wake
from turgit.tasks import finish
from turgit.ui import actions, api

pytestmark = pytest.mark.slow

STATE = "/api/agents/alice/state"


def test_tasks_are_what_the_command_prints(project, team, panel):
    team.alice.start("T-1", "Größe <b>\x1b[31m")
    team.alice(finish.complete, task_id="T-1")
    team.alice.create("T-2")
    answer = panel.request("GET", "/api/tasks")
    assert answer.data.decode() + "\n" == project.tur("task", "list", "--json").stdout
    assert (len(answer.json), answer.headers["Content-Type"]) == (2, "application/json")


def test_a_put_changes_what_it_gives_and_a_stale_one_gets_409(project, team, panel):
    team.alice(wake.wake)
    team.alice.start("T-1", work_items=["One"])
    first = panel.ok("GET", STATE)
    items = [{"id": 1, "text": "One", "status": "pending"}]
    assert first == {"mode": "execute", "plan": "", "tasks": items, "version": first["version"]}

    saved = panel.ok("PUT", STATE, {"plan": "# Go", "version": first["version"]})
    assert saved == panel.ok("GET", STATE) == {**first, "plan": "# Go", "version": saved["version"]}
    assert project.json("plan", "show", agent="alice")["plan"] == "# Go"
    panel.refused(409, "VersionConflictError", "PUT", STATE, {**first, "plan": "Late"})

    def put(number):
        return panel.request("PUT", STATE, {**saved, "plan": f"Plan {number}"}).status

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(put, range(6))) == [200, *[409] * 5]

    masked = panel.request("PUT", STATE, {"plan": "ghp_" + "a1B2" * 9})
    assert "a1B2" not in masked.json["plan"] and "masked a secret" in masked.headers["Tur-Warning"]


def test_bad_requests_get_the_envelope(team, panel):
    team.alice(wake.wake)
    wrong = [b"", b"{", b'{"plan": "\xff"}', b'{"plan": "\\ud800"}', [], {"plan": None}, {"mode": "rest"}]
    for body in (*wrong, {"paln": "x"}, {"version": "1"}, {"version": True}, {"tasks": {}}):
        panel.refused(400, "ValidationError", "PUT", STATE, body)
    panel.refused(413, "LimitExceededError", "PUT", STATE, {"plan": "x" * (2**20 + 1)})
    panel.refused(413, "LimitExceededError", "PUT", STATE, b" " * (2**23 + 1))
    panel.refused(404, "TaskNotFoundError", "PUT", STATE, {"plan": "Half", "tasks": ["One"]})
    assert "alice" in panel.refused(404, "KeyNotFoundError", "GET", "/api/agents/alic/state")["hint"]
    panel.refused(404, "KeyNotFoundError", "PUT", "/api/agents/%ff%00/state", {})
    panel.refused(404, "KeyNotFoundError", "GET", "/api/nothing")
    panel.refused(404, "KeyNotFoundError", "GET", "/../app.py")
    panel.refused(405, "UsageError", "DELETE", STATE)
    panel.refused(400, "ValidationError", "GET", "/api/panel/board?pending=-1")
    panel.refused(404, "TaskNotFoundError", "GET", "/api/panel/task?id=T-9")
    for commit in ("--all", "1" * 40):
        panel.refused(404, "KeyNotFoundError", "GET", f"/api/panel/operation?commit={commit}")
    panel.refused(404, "KeyNotFoundError", "POST", "/api/panel/do/land", {})
    panel.refused(405, "UsageError", "GET", "/api/panel/do/cancel")
    panel.refused(400, "UsageError", "POST", "/api/panel/do/create", {"titel": "x"})
    panel.refused(400, "UsageError", "POST", "/api/panel/do/sync", {"remote": "another"})
    for body in ([], {"title": "x", "cwd": ".."}, {"title": "x", "priority": 9}, {"title": " "}):
        panel.refused(400, "ValidationError", "POST", "/api/panel/do/create", body)


def test_only_the_released_routes_lie_outside_the_panels_own():
    promised = {
        path: set(handlers) for path, handlers in api.ROUTES.items() if not path.startswith("/api/panel/")
    }
    assert promised == {"/api/tasks": {"GET"}, "/api/agents/{id}/state": {"GET", "PUT"}}


def test_every_route_needs_the_token_and_this_host_and_origin(team, panel):
    team.alice(wake.wake)
    routes = {
        (method, path.format(id="alice", action=action))
        for path, handlers in api.ROUTES.items()
        for method in handlers
        for action in actions._OPERATIONS
    }
    for method, path in sorted(routes):
        panel.refused(401, "AccessError", method, f"{path}?token={panel.token}", {}, Authorization=None)
        panel.refused(403, "AccessError", method, path, {}, Host=f"other.invalid:{panel.port}")
        panel.refused(403, "AccessError", method, path, {}, Origin="http://other.invalid")
    change = ("PUT", STATE, {"plan": "Mine"})
    for header in ("Bearer", f"Bearer {panel.token[:-1]}", f"Basic {panel.token}", "Bearer é"):
        panel.refused(401, "AccessError", *change, Authorization=header)
    for host in (f"other.invalid:{panel.port}", f"localhost.other.invalid:{panel.port}", "127.0.0.1"):
        panel.refused(403, "AccessError", *change, Host=host)
        panel.refused(403, "AccessError", "GET", "/", Host=host)
    for origin in ("http://other.invalid", "null", "http://127.0.0.1", f"{panel.origin}.other.invalid"):
        panel.refused(403, "AccessError", *change, Origin=origin)
    local = f"localhost:{panel.port}"
    assert panel.request(*change, Host=local, Origin=f"http://{local}").status == 200

    page = panel.request("GET", "/", Authorization=None)
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200 and panel.token.encode() not in page.data
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
