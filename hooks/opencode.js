// Written by `tur setup opencode`, which overwrites any edit. `tur setup opencode --remove` deletes it.
// It passes OpenCode's events to `git-tur hook run opencode HOOK`, where all of the rules are.
import { execFile } from "node:child_process";

const EDIT_TOOLS = new Set(["edit", "write", "multiedit", "patch", "apply_patch"]);

export const Tur = async ({ client, directory }) => {
  const callers = new Map(); // for each session, the fields that tell turgit who is calling
  const briefings = new Map(); // for each session, the text that goes into its system prompt
  const compacted = new Set();
  const warnings = new Map(); // for each tool call, what a gate had to say without denying it

  // A subagent has a session of its own, which turgit knows by the session that started it.
  async function findCaller(id) {
    const session = await client.session.get({ path: { id } }).catch(() => ({}));
    const parent = session.data?.parentID;
    return parent ? { ...(await caller(parent)), agent_id: id } : { session_id: id };
  }

  function caller(id) {
    if (!callers.has(id)) callers.set(id, findCaller(id));
    return callers.get(id);
  }

  // Whatever goes wrong, a missing turgit included, the answer is empty and OpenCode goes on.
  async function run(hook, sessionID, fields = {}) {
    const payload = { cwd: directory, ...(await caller(sessionID)), ...fields };
    return new Promise((resolve) => {
      const child = execFile("git-tur", ["hook", "run", "opencode", hook], { timeout: 30_000 }, (_, output) =>
        resolve(output),
      );
      child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    })
      .then(JSON.parse)
      .catch(() => ({}));
  }

  async function fetchBriefing(sessionID) {
    const hook = (await caller(sessionID)).agent_id ? "subagent" : "start";
    return (await run(hook, sessionID, { source: compacted.delete(sessionID) ? "compact" : "startup" })).context;
  }

  // The text stays the same until a compaction, since a change to the system prompt empties the model's cache.
  function briefing(sessionID) {
    if (!briefings.has(sessionID)) briefings.set(sessionID, fetchBriefing(sessionID));
    return briefings.get(sessionID);
  }

  return {
    async config(config) {
      config.mcp ??= {};
      config.mcp.tur ??= { type: "local", command: ["tur-mcp", "--harness", "opencode"] };
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessionID && (await briefing(sessionID));
      if (text) system.push(text);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      await briefing(sessionID);
      const { context } = await run("prompt", sessionID);
      if (!context) return;
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}-tur`; // parts are ordered by their ids
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const hook = EDIT_TOOLS.has(tool) ? "edit" : tool === "bash" && "shell";
      if (!hook) return;
      const { deny, context } = await run(hook, sessionID, { tool_name: tool, tool_input: args });
      if (deny) throw new Error(deny);
      if (context) warnings.set(callID, context);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      if (!result) return;
      const call = { tool_name: tool, tool_input: args, tool_response: result.output ?? result.content };
      const { context } = await run("deliver", sessionID, call);
      const text = [warnings.get(callID), context].filter(Boolean).join("\n\n");
      warnings.delete(callID);
      if (!text) return;
      // An MCP tool's result is a list of blocks, and any other tool's is text.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output = `${result.output ?? ""}\n\n${text}`;
    },

    async "experimental.session.compacting"({ sessionID }) {
      await run("compact", sessionID);
      compacted.add(sessionID);
      briefings.delete(sessionID);
    },

    async dispose() {
      const last = [...briefings.keys()].at(-1);
      if (last) await run("end", (await caller(last)).session_id);
    },
  };
};
