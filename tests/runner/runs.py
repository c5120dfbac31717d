"""Helpers for the tests of `tur run`, whose agents are shell scripts."""

import json

FINISH = 'git add -A && git commit -qm "Do $TUR_TASK_ID" && tur task complete'
WORK = f'echo done > "$TUR_TASK_ID.txt" && {FINISH}'


def plan(shop, *tasks):
    for task_id, *flags in (each.split() for each in tasks):
        shop.tur("task", "create", task_id, "-t", f"Job {task_id}", *flags)


def run(shop, script, *flags, code=0):
    command = ("--", "sh", "-c", script) if script else ()
    done = shop.run("git-tur", "run", "--json", *flags, *command, code=code)
    return json.loads(done.stderr if code else done.stdout)


def attempts(shop, *fields):
    """Return these fields of each attempt, oldest first."""
    return [tuple(each[name] for name in fields) for each in shop.json("attempt", "list")[::-1]]


def attention(shop):
    return [(row["kind"], row["task_id"]) for row in shop.json("report")["attention"]]


def program(folder, name, script):
    """Write a shell script, and return its path. With a harness's name, its output is read as that one's stream."""
    path = folder / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def prints(*records):
    return "; ".join(f"echo '{json.dumps(each)}'" for each in records)


def claude_result(cost_usd, **fields):
    usage = {"input_tokens": 10, "output_tokens": 5}
    return prints(
        {"type": "result", "subtype": "success", "usage": usage, "total_cost_usd": cost_usd, **fields}
    )


def claude_error(error, words, status):
    message = {"content": [{"type": "text", "text": words}]}
    return prints({"type": "assistant", "error": error, "api_error_status": status, "message": message})


def claude_limit(seconds):
    """Return the script of a Claude Code that stops at a usage limit, which resets after these seconds."""
    event = '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}\\n'
    resets = f"printf '{event}' $(($(date +%s) + {seconds}))"
    return f"{resets}; {claude_error('rate_limit', 'Usage limit reached', 429)}; exit 1"
