"""The harnesses that are tested: how each is installed and started, and what it calls its tools."""

import json
import os
import platform
import subprocess
import time
from pathlib import Path

import platformdirs

from tests.real.model import Reply

# Found now, since each test has a HOME of its own.
CACHE = Path(os.environ.get("TURGIT_HARNESS_CACHE") or platformdirs.user_cache_dir("turgit-harnesses"))
_MACHINE = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
PROMPT = "Carry on."
PRICES = {"input": 4, "output": 20}
"""Dollars for a million tokens: what Claude Code reckons for its default model, and what OpenCode is told."""


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Program:
    name: str
    package: str
    version: str
    executable: str
    shell_tool: str
    mcp_prefix: str
    summary_request: str
    """Words by which to know that it asks the model for a summary."""

    @property
    def folder(self):
        return CACHE / f"{self.name}-{self.version}"

    @property
    def path(self):
        return self.folder / self.name

    def install(self):
        if not self.path.exists():
            flags = [
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
                "--loglevel=error",
                "--prefix",
                self.folder,
            ]
            subprocess.run(["npm", "install", *flags, f"{self.package}@{self.version}"], check=True)
            self.path.symlink_to(Path("node_modules", self.executable))

    def shell(self, command):
        return Reply(tool=self.shell_tool, arguments={"command": command, "description": "A command"})

    def mcp(self, tool, arguments):
        return Reply(tool=self.mcp_prefix + tool, arguments=arguments)

    def find_tool(self, tool):
        """The search without which the model can't call an MCP tool, if there is one."""

    def last_words(self):
        """How a subagent ends its work."""
        return Reply("Done.")

    def usage_limit(self):
        """How its vendor refuses a request of an account that is used up."""
        error = {"type": "insufficient_quota", "message": "You exceeded your current quota."}
        return Reply(status=429, error={"error": error})


class Claude(Program):
    name, package, version = "claude", "@anthropic-ai/claude-code", "2.1.358"
    executable = f"@anthropic-ai/claude-code-{_MACHINE}/claude"
    shell_tool, mcp_prefix, summary_request = "Bash", "mcp__tur__", "create a detailed summary"

    def launch(self, url, home, folder, resume):
        allowed = "Bash,Edit,Write,Agent,EnterWorktree,mcp__tur"
        arguments = ["-p", PROMPT, "--permission-mode", "default", "--allowedTools", allowed]
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER")
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", **dict.fromkeys(quiet, "1")}
        return arguments + (["--resume", resume] if resume else []), env

    def write(self, path, content):
        return Reply(tool="Write", arguments={"file_path": str(path), "content": content})

    def usage_limit(self):
        error = {"type": "rate_limit_error", "message": "This account is used up."}
        return Reply(status=429, error={"type": "error", "error": error}, headers={"retry-after": "3600"})

    def find_tool(self, tool):
        return Reply(tool="ToolSearch", arguments={"query": f"select:{self.mcp_prefix}{tool}"})

    def delegate(self, prompt, **more):
        return Reply(
            tool="Agent",
            arguments={"description": "Help", "prompt": prompt, "run_in_background": False, **more},
        )


class Codex(Program):
    name, package, version, executable = "codex", "@openai/codex", "0.177.3", ".bin/codex"
    summary_request = "CONTEXT CHECKPOINT COMPACTION"

    def launch(self, url, home, folder, resume):
        settings = {
            "model": "gpt-5.5",
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{url}/v1",
            "model_providers.scripted.env_key": "DUMMY_KEY",
            "sandbox_mode": "workspace-write",
            "sandbox_workspace_write.exclude_slash_tmp": True,  # or all of a scratch repository would be writable
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "otel.metrics_exporter": "none",
            **{f"features.{name}": False for name in ("apps", "plugins", "remote_plugin", "daemon_updates")},
        }
        config = home / ".codex/config.toml"
        trust = f'[projects."{folder}"]\ntrust_level = "trusted"\n'
        present = config.read_text() if config.exists() else ""
        _write(config, present if trust in present else present + trust)
        flags = [f"--config={name}={json.dumps(value)}" for name, value in settings.items()]
        again = ["resume", resume] if resume else []
        return ["exec", "--dangerously-bypass-hook-trust", *flags, *again, PROMPT], {"DUMMY_KEY": "dummy"}

    def shell(self, command):
        return Reply(tool="exec_command", arguments={"cmd": command, "yield_time_ms": 30_000})

    def write(self, path, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return Reply(
            tool="apply_patch", arguments=f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
        )

    def mcp(self, tool, arguments):
        return Reply(tool=tool, arguments=arguments, namespace="mcp__tur")

    def usage_limit(self):
        return Reply(
            status=429, error={"error": {"type": "usage_limit_reached", "resets_at": int(time.time()) + 2}}
        )

    def find_tool(self, tool):
        return Reply(tool="tool_search", arguments={"query": f"tur {tool}"})

    def delegate(self, prompt):
        return Reply(tool="spawn_agent", arguments={"message": prompt}, namespace="multi_agent_v1")


class Gemini(Program):
    name, package, version, executable = "gemini", "@google/gemini-cli", "0.72.0", ".bin/gemini"
    shell_tool, mcp_prefix, summary_request = "run_shell_command", "mcp_tur_", "<state_snapshot>"

    def launch(self, url, home, folder, resume):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        _write(home / ".gemini/settings.json", json.dumps(settings))
        env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return [
            "--model",
            "gemini-2.5-pro",
            "-p",
            PROMPT,
            "--yolo",
            *(["--resume", resume] if resume else []),
        ], env

    def write(self, path, content):
        return Reply(tool="write_file", arguments={"file_path": str(path), "content": content})

    def delegate(self, prompt):
        return Reply(tool="invoke_agent", arguments={"agent_name": "generalist", "prompt": prompt})

    def usage_limit(self):
        daily = {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": "PerDay"}],
        }
        return Reply(status=429, error={"error": {"code": 429, "message": "Used up.", "details": [daily]}})

    def last_words(self):
        return Reply(tool="complete_task", arguments={"result": {"response": "Done."}})


class Copilot(Program):
    name, package, version, executable = "copilot", "@github/copilot", "1.0.102", ".bin/copilot"
    shell_tool, mcp_prefix, summary_request = "bash", "tur-", "being compacted"

    def launch(self, url, home, folder, resume):
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "scripted",
            "COPILOT_ALLOW_ALL": "true",
        }
        again = [f"--resume={resume}"] if resume else []
        return ["-p", PROMPT, "--allow-all-tools", "--no-auto-update", *again], env

    def write(self, path, content):
        return Reply(tool="create", arguments={"path": str(path), "file_text": content})

    def delegate(self, prompt):
        arguments = {
            "agent_type": "general-purpose",
            "name": "helper",
            "description": "Help",
            "prompt": prompt,
        }
        return Reply(tool="task", arguments=arguments)


class OpenCode(Program):
    name, package, version = "opencode", "opencode-ai", "1.19.5"
    executable = f"opencode-{_MACHINE}/bin/opencode"
    shell_tool, mcp_prefix, summary_request = "bash", "tur_", "anchored summary"

    def launch(self, url, home, folder, resume):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {
                "model": {"tool_call": True, "limit": {"context": 200_000, "output": 8000}, "cost": PRICES}
            },
        }
        settings = {"model": "scripted/model", "provider": {"scripted": provider}, "share": "disabled"}
        settings |= {"enabled_providers": ["scripted"], "lsp": False, "formatter": False}
        _write(home / ".config/opencode/opencode.json", json.dumps(settings))
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        env = {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}
        return ["run", PROMPT, *(["--session", resume] if resume else [])], env

    def write(self, path, content):
        return Reply(tool="write", arguments={"filePath": str(path), "content": content})

    def delegate(self, prompt):
        return Reply(
            tool="task", arguments={"subagent_type": "general", "description": "Help", "prompt": prompt}
        )


ALL = {program.name: program for program in (Claude(), Codex(), Gemini(), Copilot(), OpenCode())}
