"""A process that stands in for a harness, and the payloads that each harness sends."""

import json
import os
import re

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".github/hooks/tur.json",
}
GATED = ("claude", "codex", "gemini", "copilot")
EVENTS = {
    "claude": {"start": "SessionStart", "edit": "PreToolUse", "compact": "PreCompact", "end": "SessionEnd"},
    "gemini": {"start": "SessionStart", "edit": "BeforeTool", "compact": "PreCompress", "end": "SessionEnd"},
    "cursor": {"start": "sessionStart", "edit": "preToolUse", "compact": "preCompact", "end": "sessionEnd"},
}
EVENTS |= {"codex": EVENTS["claude"], "copilot": EVENTS["cursor"]}
NEXT_CHANCE = {"gemini": "BeforeAgent", "cursor": "postToolUse", "copilot": "postToolUse"}
IN_SHELL = {
    "claude": {"CLAUDE_PID": "{pid}", "CLAUDE_CODE_SESSION_ID": "{session}"},
    "codex": {"CODEX_THREAD_ID": "{session}"},
    "gemini": {"GEMINI_CLI": "1"},
    "cursor": {"CURSOR_AGENT": "1", "CURSOR_CONVERSATION_ID": "{session}"},
    "copilot": {"COPILOT_CLI": "1", "COPILOT_AGENT_SESSION_ID": "{session}"},
}
# It bears the harness's name, so it is the nearest such process, whatever runs these tests.
STAND_IN = """
import json, subprocess, sys
for line in sys.stdin:
    command, cwd, env, stdin = json.loads(line)
    done = subprocess.run(command, shell=True, cwd=cwd, env=env, input=stdin, capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""
HIS, FREE = "src/b.py", "src/a.py"


def written(repo, name, event, tool=None):
    """The one command that the harness would run for this event."""
    entries = json.loads((repo.path / FILES[name]).read_text())["hooks"][event]
    (entry,) = (each for each in entries if re.fullmatch(each.get("matcher", ".*"), tool or ""))
    (handler,) = entry.get("hooks", [entry])
    return handler.get("command") or handler["bash"]


def payload(name, event, cwd, session="s-1", **fields):
    if name == "copilot":
        return {"sessionId": session, "timestamp": 1704614400000, "cwd": str(cwd), **fields}
    common = {"hook_event_name": event, "transcript_path": None, **fields}
    if name == "cursor":
        return {
            "conversation_id": session,
            "cursor_version": "2.4.0",
            "workspace_roots": [str(cwd)],
            **common,
        }
    stamp = {"timestamp": "2026-01-01T09:00:00Z"} if name == "gemini" else {}
    return {"session_id": session, "cwd": str(cwd), **stamp, **common}


def edit_call(name, cwd, path):
    """The tool's name, and the payload's fields."""
    full = os.path.join(cwd, path)
    if name == "copilot":
        return "edit", {
            "toolName": "edit",
            "toolArgs": json.dumps({"path": full, "old_str": "1", "new_str": "2"}),
        }
    tool, args = {
        "claude": ("Edit", {"file_path": full, "old_string": "1", "new_string": "2"}),
        "gemini": ("write_file", {"file_path": str(path), "content": "2"}),
        "codex": (
            "apply_patch",
            {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n-1\n+2\n*** End Patch"},
        ),
    }[name]
    return tool, {"tool_name": tool, "tool_input": args}


def context(name, answer, event):
    if name in ("cursor", "copilot"):
        assert len(answer) == 1
        return answer["additional_context" if name == "cursor" else "additionalContext"]
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert answer["hookSpecificOutput"]["hookEventName"] == event
    return answer["hookSpecificOutput"]["additionalContext"]


def denial(name, answer):
    if name == "gemini":
        assert answer["decision"] == "deny"
        return answer["reason"]
    if name != "copilot":
        answer = answer["hookSpecificOutput"]
        assert answer["hookEventName"] == "PreToolUse"
    assert answer["permissionDecision"] == "deny"
    return answer["permissionDecisionReason"]


class Harness:
    def __init__(self, name, repo, process):
        self.name, self.repo, self.process, self.session = name, repo, process, f"session-{process.pid}"

    def _run(self, command, env, stdin="", cwd=None):
        request = [command, str(cwd or self.repo.path), {**os.environ, **env}, stdin]
        print(json.dumps(request), file=self.process.stdin, flush=True)
        code, out, err = json.loads(self.process.stdout.readline())
        assert (code, err) == (0, ""), out
        return json.loads(out) if out else None

    def shell(self, arguments, cwd=None):
        known = {"pid": self.process.pid, "session": self.session}
        env = {name: value.format(**known) for name, value in IN_SHELL[self.name].items()}
        return self._run(f"tur {arguments} --json", env, cwd=cwd)

    def fire(self, hook, tool=None, cwd=None, **fields):
        """A hook gets none of the shell's variables, and runs in the project wherever the agent has gone."""
        event = EVENTS[self.name].get(hook, hook)
        sent = payload(self.name, event, cwd or self.repo.path, self.session, **fields)
        return self._run(written(self.repo, self.name, event, tool), {}, json.dumps(sent))

    def briefing(self, hook="start", **fields):
        return context(self.name, self.fire(hook, **fields), EVENTS[self.name].get(hook, hook))

    def edit(self, path, cwd=None):
        tool, fields = edit_call(self.name, cwd or self.repo.path, path)
        return self.fire("edit", tool, cwd, **fields)
