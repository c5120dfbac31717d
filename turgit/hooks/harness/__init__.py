"""The hooks that a harness runs.

`run` reads the payload into a `HookCall`, and calls the hook's module. That returns an answer in the harness's own
format, which `turgit.harnesses` knows, or None. Before a tool come `edit_gate`, `shell_gate` and `mcp_folder`, and
after it `after_tool`. The others follow the session: `session_start`, `compaction`, `session_end` and `status_line`.
Each hook is a process of its own, so what one has to tell the next goes through `records`.

Most tool calls change nothing, and their hooks end before the store or git is loaded. The modules on that path must
stay free of slow imports: `run`, `call`, `quick_check`, `shell_gate`, `shell_text`, `tool_start` and `mcp_folder`.
"""
