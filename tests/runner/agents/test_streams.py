"""Each harness's stream gives the same events. The streams here are made up, in the shapes that tests/real sees."""

import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turgit.harnesses import provider_errors
from turgit.harnesses.headless import STREAMS, base, reset_times
from turgit.runner import agent_output, agent_process, transcripts
from turgit.store.local import Local


def claude(*blocks, kind="assistant", **more):
    return {"type": kind, "message": {"content": list(blocks)}, **more}


def claude_error(error, words, status=None):
    reply = claude({"type": "text", "text": words}, error=error, api_error_status=status)
    return [reply, CLAUDE_RESULT | {"is_error": True, "result": words, "api_error_status": status}]


def codex(phase, kind, **item):
    return {"type": f"item.{phase}", "item": {"id": kind, "type": kind, **item}}


def codex_error(words):
    return [{"type": "error", "message": words}, {"type": "turn.failed", "error": {"message": words}}]


def gemini_error(words):
    return [{"type": "result", "status": "error", "error": {"message": words}, "stats": GEMINI_STATS}]


def copilot(kind, **data):
    return {"type": kind, "data": data}


def opencode(kind, **part):
    return {"type": kind, "part": part}


def opencode_step(cost):
    tokens = {"input": 10, "output": 2, "reasoning": 1, "cache": {"read": 4, "write": 1}}
    return opencode("step_finish", tokens=tokens, cost=cost)


CLAUDE_RESULT = {
    "type": "result",
    "subtype": "success",
    "total_cost_usd": 0.5,
    "modelUsage": {
        "large": {
            "inputTokens": 5,
            "cacheReadInputTokens": 15,
            "cacheCreationInputTokens": 5,
            "outputTokens": 4,
        },
        "small": {"inputTokens": 5, "outputTokens": 2},
    },
}
GEMINI_STATS = {"input_tokens": 30, "output_tokens": 6}
COPILOT_USAGE = json.dumps({"modelMetrics": {"m": {"usage": {"inputTokens": 30, "outputTokens": 6}}}})
WORK = {
    "claude": [
        {"type": "system", "subtype": "init"},
        claude({"type": "tool_use", "name": "shell", "input": {"command": "make", "description": "Build"}}),
        claude({"type": "tool_result", "content": "Error: 429 usage limit", "is_error": True}, kind="user"),
        claude({"type": "text", "text": "All done."}),
        CLAUDE_RESULT,
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "t"},
        codex("started", "command_execution", command="make"),
        codex("completed", "command_execution", aggregated_output="Error: 429 usage limit", status="failed"),
        codex("completed", "agent_message", text="All done."),
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 30, "cached_input_tokens": 9, "output_tokens": 6},
        },
    ],
    "gemini": [
        {"type": "message", "role": "user", "content": "Do it."},
        {"type": "tool_use", "tool_name": "shell", "parameters": {"command": "make"}},
        {"type": "tool_result", "status": "error", "output": "Error: 429 usage limit"},
        {"type": "message", "role": "assistant", "content": "All "},
        {"type": "message", "role": "assistant", "content": "done."},
        {"type": "result", "status": "success", "stats": GEMINI_STATS},
    ],
    "copilot": [
        copilot("assistant.message", content=""),
        copilot("tool.execution_start", toolName="shell", arguments={"command": "make"}),
        copilot("tool.shell_output", text="Error") | {"ephemeral": True},
        copilot("tool.execution_complete", success=False, error="Error: 429 usage limit"),
        copilot("assistant.message", content="All done."),
    ],
    "opencode": [
        opencode(
            "tool_use",
            tool="shell",
            state={"status": "error", "input": {"command": "make"}, "error": "Error: 429 usage limit"},
        ),
        opencode_step(0.25),
        opencode("text", text="All done."),
        opencode_step(0.25),
    ],
}


@pytest.mark.parametrize("name", WORK)
def test_every_harness_gives_the_same_log(bench, name):
    write_usage = f"for last; do :; done; echo '{COPILOT_USAGE}' > $last; " if name == "copilot" else ""
    ending = bench.harness(name, *WORK[name], then=f"{write_usage}exit 1")
    assert ending.output == "> shell: make\n    (failed) Error: 429 usage limit\nAll done."
    assert (ending.cause, ending.final_text, ending.tokens) == (None, "All done.", (30, 6))
    assert ending.cost_usd == (0.5 if name in ("claude", "opencode") else None)


SPEND_LIMIT = (
    "API Error: 400 You have reached your usage limits. You will regain access on 2100-01-01 at 00:00 UTC."
)
FAILURES = [
    ("claude", claude_error("rate_limit", "Slow down.", 429), 0, "limit"),
    ("claude", claude_error("billing_error", "Pay first.", 400), 1, "limit"),
    ("claude", claude_error("unknown", SPEND_LIMIT, 400), 1, "limit"),
    ("claude", claude_error("unknown", "Prompt is too long", 400), 1, None),
    ("claude", claude_error("server_error", "No answer."), 1, "outage"),
    ("claude", claude_error("authentication_failed", "Who are you?"), 1, "credentials"),
    ("claude", [*claude_error("rate_limit", "Slow down.", 429)[:1], *WORK["claude"]], 1, None),
    ("claude", [CLAUDE_RESULT | {"is_error": True, "result": "Busy.", "api_error_status": 529}], 1, "outage"),
    ("claude", [CLAUDE_RESULT | {"is_error": True, "subtype": "error_max_turns"}], 1, None),
    ("claude", ["You've hit your limit · resets 3am"], 1, "limit"),
    ("codex", codex_error("You\u2019ve hit your usage limit. Try again at 5:23 PM."), 1, "limit"),
    ("codex", codex_error("exceeded retry limit, last status: 429 Too Many Requests"), 1, "limit"),
    ("codex", codex_error("unexpected status 503 Service Unavailable"), 1, "outage"),
    ("codex", codex_error("stream disconnected: the input exceeds the context window"), 1, None),
    ("codex", codex_error("unexpected status 401 Unauthorized"), 1, "credentials"),
    ("codex", [{"type": "error", "message": "Reconnecting... 1/5 (status 503)"}, *WORK["codex"]], 1, None),
    ("codex", [codex("completed", "error", message="You are near your usage limit.")], 0, None),
    ("gemini", gemini_error("[API Error: No.]"), 173, "limit"),
    ("gemini", gemini_error("[API Error: No.]"), 145, "credentials"),
    ("gemini", gemini_error("[API Error: fetch failed]"), 1, "outage"),
    ("gemini", [], 41, "credentials"),
    ("copilot", [copilot("session.error", errorType="rate_limit", message="No.")], 1, "limit"),
    ("copilot", [copilot("session.error", errorType="query", message="No.", statusCode=502)], 1, "outage"),
    ("opencode", [{"type": "error", "error": {"data": {"message": "No.", "statusCode": 429}}}], 0, "limit"),
    ("opencode", [{"type": "error", "error": {"name": "ProviderAuthError"}}], 1, "credentials"),
]


@pytest.mark.parametrize(("name", "lines", "code", "cause"), FAILURES)
def test_the_cause_of_an_ending_is_recognised(bench, name, lines, code, cause):
    assert bench.harness(name, *lines, then=f"exit {code}").cause == cause


def test_a_limit_says_when_it_ends(bench):
    assert bench.harness("claude", *claude_error("unknown", SPEND_LIMIT, 400)).resets_at == 4102444800
    soon = int(time.time()) + 5000
    rejected = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": soon}}
    assert bench.harness("claude", rejected, *claude_error("rate_limit", "No.", 429)).resets_at == soon


def test_a_harness_that_retries_in_vain_is_ended(bench, monkeypatch):
    failure = copilot("model.call_failure", statusCode=429, errorMessage="insufficient_quota")
    assert bench.harness("copilot", failure, then="sleep 600")[::2][:2] == ("limit", None)
    line = 'level=ERROR message="stream error" small=false error.error="AI_APICallError: %s"'
    assert bench.harness("opencode", then=f"echo '{line % 'usage limit'}' >&2; sleep 600").cause == "limit"
    waits = f"echo '{line % 'Overloaded'}' >&2; sleep 600"
    assert bench.harness("opencode", then=waits, stall_seconds=1).cause == "outage"

    monkeypatch.setattr(agent_process, "MAX_RETRYING_SECONDS", 0.2)
    retry = json.dumps({"type": "error", "message": "Reconnecting... waiting for network"})
    assert bench.harness("codex", then=f"while echo '{retry}'; do sleep 0.1; done").cause == "outage"


def test_a_short_rate_limit_is_left_to_the_harness(bench):
    words = "You exceeded your current quota. Please retry in 20.5s."
    failure = copilot("model.call_failure", statusCode=429, errorMessage=words)
    assert bench.harness("copilot", failure, *WORK["copilot"])[:3] == (None, "exited with 0", 0)


def test_a_budget_is_kept(bench):
    ending = bench.harness(
        "opencode", opencode_step(0.3), opencode_step(0.3), then="sleep 600", budget_usd=0.5
    )
    assert (ending.cause, ending.cost_usd) == ("budget", 0.6)
    ending = bench.harness("opencode", opencode_step(0), then="sleep 600", budget_usd=0.5)
    assert (ending.cause, ending.cost_usd, ending.tokens) == ("unpriced", None, (15, 3))
    spent = CLAUDE_RESULT | {"subtype": "error_max_budget_usd", "is_error": True}
    assert bench.harness("claude", spent, then="exit 1", budget_usd=0.4).cause == "budget"
    assert bench.harness("claude", spent, then="exit 1").cause is None


def test_totals_that_would_omit_a_subagent_are_unknown(bench):
    subagent = opencode("tool_use", tool="task", state={"status": "completed", "input": {}})
    ending = bench.harness("opencode", opencode_step(0.3), subagent, opencode_step(0.3))
    assert (ending.tokens, ending.cost_usd) == (None, None)


@pytest.mark.parametrize("name", WORK)
def test_a_changed_or_broken_stream_is_a_plain_log(bench, name):
    lines = [
        '{"type": "novel", "words": "hello"}',
        '{"type": "assistant", "mess',
        "[1]",
        '{"a":' * 3000,
        "words",
    ]
    ending = bench.harness(name, *lines)
    assert ending[:3] == (None, "exited with 0", 0)
    assert (ending.tokens, ending.cost_usd) == (None, None)
    assert bench.log().split("\n")[1:-1] == lines


def paths(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from paths(value[key])


@settings(max_examples=150)
@given(st.data())
def test_no_change_to_a_field_breaks_a_reader(tmp_path, data):
    name, lines = data.draw(
        st.sampled_from([*WORK.items(), *(failure[:2] for failure in FAILURES if failure[1])])
    )
    lines = json.loads(json.dumps(lines))
    holder, key = data.draw(st.sampled_from(list(paths(lines))))
    holder[key] = data.draw(st.sampled_from([None, True, -1, float("nan"), 10**400, "\ud800", [], [[]], {}]))
    writer = transcripts.Writer(Local(str(tmp_path)), "a", name, "")
    output = agent_output.AgentOutput(
        STREAMS[name](base.Launch([], {}, str(tmp_path))), writer, lambda event: None
    )
    output.feed_stream("\n".join(map(json.dumps, lines)).encode())
    output.finish(1)
    writer.close("exited with 1")
    assert transcripts.read(Local(str(tmp_path)), "a").is_finished
    assert output.usage.cost_usd is None or output.usage.cost_usd >= 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("You've hit your usage limit - resets 3am", "limit"),
        ("ERROR: You\u2019ve hit your usage limit. Try again later.", "limit"),
        ("429: usage limit reached", "limit"),
        ("API Error: Request rejected (429)", "limit"),
        (SPEND_LIMIT, "limit"),
        ("litellm.RateLimitError: slow down", "limit"),
        ("API Error: 529 Overloaded", "outage"),
        ("Invalid API key · Please run /login", "credentials"),
        ("FAILED test_limits.py::test_429 - AssertionError: usage limit reached", None),
        ("E   You've hit your usage limit", None),
        ('    "You\'ve hit your usage limit"', None),
        ("+You've hit your usage limit", None),
        ("HTTP/1.1 429 Too Many Requests", None),
        ("Error: rate limit exceeded", None),
        ("I could not make the usage limit work.", None),
        ("You've hit your usage limit\nok\nok\n2 tests failed", None),
    ],
)
def test_only_a_harness_s_own_last_words_count_in_plain_output(line, cause):
    found = provider_errors.find_in_output(f"at work\n{line}\n")
    assert (found and provider_errors.classify(found)) == cause


def test_a_plain_command_is_limited_only_if_it_fails(bench):
    assert bench.plain("echo '429: usage limit reached' >&2; exit 1").cause == "limit"
    assert bench.plain("echo '429: usage limit reached'").cause is None


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Try again at 5:23 PM.", "2026-12-31T22:23"),
        ("or try again at 12:16 AM.", "2027-01-01T05:16"),
        ("Try again at 10:59 AM.", None),
        ("Try again at Jan 4th, 2027 3:43 AM.", "2027-01-04T08:43"),
        ("resets 3am (Europe/Berlin)", "2027-01-01T02:00"),
        ("resets Jan 2, 3pm (UTC)", "2027-01-02T15:00"),
        ("regain access on 2027-02-01 at 00:00 UTC.", "2027-02-01T00:00"),
        ("try again in 1 day, 2 hours and 5 minutes", "2027-01-01T18:05"),
        ("Your quota will reset after 3h2m0s.", "2026-12-31T19:02"),
        ("usage limit reached|1798736400", "2026-12-31T17:00"),
        ("resets 3am (No/Where)", None),
        ("resets Feb 31, 3pm", None),
        ("retry in 500ms", None),
        ("try again later", None),
    ],
)
def test_a_reset_time_is_read_in_the_local_zone(monkeypatch, words, expected):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        found = reset_times.find(words, datetime(2026, 12, 31, 16, tzinfo=UTC).timestamp())
    time.tzset()
    assert (found and datetime.fromtimestamp(found, UTC).isoformat()[:16]) == expected
