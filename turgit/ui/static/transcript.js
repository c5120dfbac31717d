// An attempt's transcript, which follows its agent for as long as it is on the page.

import { read } from "./api.js";
import { h } from "./dom.js";

const PAUSE_MS = 1000;
const LONGEST_LIVE_ENTRY = 600;
const MISSING = "This clone has no transcript of it. One stays in the clone that ran the agent, until the janitor drops it.";

const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));

function append(node, entries, last) {
  const isAtEnd = node.scrollHeight - node.scrollTop - node.clientHeight < 30;
  for (const { kind, text } of entries) {
    node.append(h(`div.entry.${kind}`, last && text.length > LONGEST_LIVE_ENTRY ? `…${text.slice(-LONGEST_LIVE_ENTRY)}` : text));
  }
  while (last && node.childElementCount > last) node.firstChild.remove();
  if (last && isAtEnd) node.scrollTop = node.scrollHeight;
}

async function follow(node, id, last) {
  for (let position = 0; node.isConnected; ) {
    const page = !document.hidden && (await read("transcript", { id, position, last }).catch(() => null));
    if (page) {
      node.dataset.empty = page.is_missing ? MISSING : "Nothing yet.";
      if (page.prompt) node.append(h("details.prompt", h("summary", "Its prompt"), h("div.entry.output", page.prompt)));
      append(node, page.entries, last);
      if (page.is_finished) return;
      position = page.position;
    }
    if (last || !page?.entries?.length) await pause();
  }
}

/** With `last`, only that many of the latest entries stay on the page. Without it, all of the transcript is shown. */
export function transcript(attemptId, last = 0) {
  const node = h("div.transcript", { "data-key": attemptId, "data-own": true, tabindex: 0, role: "log", "aria-live": "off", "aria-label": "Transcript" });
  // A repaint keeps the node that is there and throws this one away, so only the first ever follows.
  queueMicrotask(() => follow(node, attemptId, last));
  return node;
}
