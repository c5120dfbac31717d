// Small pieces that several views show.

import { h } from "./dom.js";
import { set, taskAddress } from "./route.js";
import { ago, left, remaining } from "./time.js";

export const STATUS = {
  in_progress: "In progress",
  handover: "Handover",
  pending: "Pending",
  blocked: "Blocked",
  unlanded: "Unlanded",
  completed: "Completed",
  cancelled: "Cancelled",
};
const EVIDENCE = { passed: ["good", "✓ Passed"], failed: ["bad", "✕ Failed"], stale: ["warn", "Stale"], unverified: ["plain", "Not verified"] };
export const RUN_STATES = { running: ["info", "Running"], waiting: ["warn", "Waiting"], ended: ["plain", "Ended"], died: ["bad", "Died"] };
export const OUTCOMES = {
  running: ["info", "Running"],
  completed: ["good", "Completed"],
  handed_over: ["accent", "Handed over"],
  asked: ["accent", "Asked"],
  waiting: ["plain", "Waits for other tasks"],
  limited: ["warn", "Hit a limit"],
  failed: ["bad", "Failed"],
  timed_out: ["bad", "Timed out"],
  stopped: ["plain", "Stopped"],
};
const CONCERNS = {
  checks_changed: ["warn", "Checks changed"],
  protected: ["warn", "Protected"],
  baseline_changed: ["warn", "Baseline changed"],
  no_change: ["warn", "No change"],
  outside_files: ["plain", "Outside its files"],
};
export const VERDICTS = { approved: ["good", "Approved"], rejected: ["bad", "Rejected"] };

export const number = (count) => count.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => (/^(tur|git)\b/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));
export const badge = (tone, text, title) => h(`span.badge.${tone}`, { title }, text);
export const concernBadge = (kind) => badge(...CONCERNS[kind]);
export const money = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
export const dot = (status) => h(`span.dot.${status}`);
export const evidence = (found) => EVIDENCE[found?.verdict] && badge(...EVIDENCE[found.verdict], `Baseline: ${found.summary}`);
export const priority = (level) => level < 2 && badge(level ? "warn" : "bad", `P${level}`, `Priority ${level}`);
export const section = (title, ...body) => h("section.part", { "data-key": title }, h("h3", title), body);
export const facts = (all) => h("dl.facts", Object.entries(all).map(([name, value]) => value && [h("dt", name), h("dd", value)]));
export const prose = (text) => h("p.prose", text);

/** All that is unusual about a task, as badges. */
export const marks = ({ lost, asks, proposed, deferred, forced, landing }) =>
  [
    lost && badge("bad", "Lease lost"),
    asks && badge("accent", "Question"),
    proposed && badge("accent", "Proposed"),
    deferred && badge("plain", "Deferred", sentence(deferred)),
    forced && badge("warn", "Forced", "It was completed by force, without evidence"),
    landing?.state === "unlanded" && landing.review && badge(...VERDICTS[landing.review.verdict]),
    ["queued", "checking"].includes(landing?.stage) && badge("info", sentence(landing.stage)),
    landing?.has_concerns && badge("warn", "Needs approval"),
    landing?.state === "reverted" && badge("bad", "Reverted"),
    landing?.error && !landing.has_concerns && (landing.stage === "held" ? badge("warn", "Held", landing.error) : badge("bad", "Did not land", landing.error)),
    landing?.state === "landed" && badge("plain", "Landed"),
    landing?.state === "reverted" && badge("warn", "Reverted"),
    landing?.unchecked?.length > 0 && badge("warn", "Unchecked", sentence(landing.unchecked[0].reason)),
  ].filter(Boolean);

export function avatar(agentId) {
  const hue = [...agentId.toLowerCase()].reduce((sum, c) => ((sum + c.charCodeAt(0)) * 137) % 359, 0);
  return h("span.avatar", { style: `--hue: ${hue}`, "aria-hidden": "true" }, agentId[0]?.toUpperCase());
}

export const who = (agentId) => h("span.who", avatar(agentId), h("span", agentId));

export const remark = (author, at, text, ...marks) => h("div.note", h("div.holder", who(author), marks, h("span.left", ago(at))), text && prose(text));

export const timeLeft = ({ until }) => until && h(remaining(until) < 300 ? "span.left.soon" : "span.left", left(until));

export function holder(found) {
  if (!found) return null;
  const lead = { kept: "for", offers: "from", had: "was with", expired: "was with" }[found.how];
  return h("div.holder", lead && h("span.muted", lead), who(found.agent_id), timeLeft(found));
}

export const bar = (share, tone) => h(`span.bar.${tone}`, h("span", { style: `width: ${100 * share}%` }));

const meter = (done, total, noun, suffix = "") =>
  total > 0 &&
  h("span.progress", { title: `${done} of ${plural(total, noun)} done` }, bar(done / total, done === total ? "good" : "info"), `${done}/${total}${suffix}`);

export const progress = ({ done, items }) => meter(done, items, "item");
export const partsProgress = ({ parts }) => parts && meter(parts.done, parts.total, "part", " parts");

/** For a card, or for less of a task: its id, its title and a stage. */
export const taskLink = (task, withMarks = true) =>
  h(
    "a.task-link",
    { href: taskAddress(task.task_id), title: STATUS[task.stage], "data-key": task.task_id },
    dot(task.stage),
    h("span.id", task.task_id),
    h("span.name", task.title),
    withMarks !== false && marks(task),
  );

export const empty = (title, advice, command, ...more) =>
  h("div.empty", h("h2", title), h("p", advice), command && h("code", command), more);

export const heading = (title, summary, ...tools) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", summary)), h("div.tools", tools));

export function agentFilter(agentIds, chosen) {
  const names = [...new Set([...agentIds, chosen].filter(Boolean))];
  return h(
    "select",
    { "aria-label": "Agent", onchange: (event) => set({ agent: event.target.value }) },
    h("option", { value: "", selected: !chosen }, "All agents"),
    names.map((name) => h("option", { selected: name === chosen }, name)),
  );
}

let typing;
/** A text field for one parameter of the address. */
export function searchField(name, label, value) {
  const oninput = ({ target }) => {
    const typed = target.value;
    clearTimeout(typing);
    typing = setTimeout(() => target.isConnected && set({ [name]: typed }), 200);
  };
  const field = h("input", { type: "search", name, value, placeholder: label, "aria-label": label, autocomplete: "off", oninput });
  return h("label.search", field, h("kbd", { "aria-hidden": "true" }, "/"));
}
