// Talks to the server.

const given = new URLSearchParams(location.search).get("token");
// Kept for reloads and new tabs, and taken out of the address bar, where a shared screen would show it.
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}

const PATIENCE_MS = 120_000;

export const unanswered = () =>
  Object.assign(new Error("the panel's server does not answer"), { status: 0, hint: "If it has ended, start it again: tur ui" });

/** A failure has the server's message, hint and `error_type`, and the HTTP status: 0 if there was no answer. */
export async function send(method, path, body, { warn, patience = PATIENCE_MS } = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" };
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(patience) });
    answer = await response.json();
  } catch {
    throw unanswered();
  }
  if (response.status === 401) throw Object.assign(new Error("this page lacks the token of the running panel"), { status: 401, hint: "Open the URL that tur ui printed." });
  if (!response.ok) throw Object.assign(new Error(answer.message), { status: response.status, hint: answer.hint, type: answer.error_type });
  if (response.headers.has("Tur-Warning")) warn?.(response.headers.get("Tur-Warning"));
  return answer;
}

export const queryOf = (params) => new URLSearchParams(Object.entries(params).filter(([, value]) => value));
export const read = (name, params = {}) => send("GET", `panel/${name}?${queryOf(params)}`);
export const statePath = (agentId) => `agents/${encodeURIComponent(agentId)}/state`;
