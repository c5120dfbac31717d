// A task's code, in the drawer: its diff and a verdict on it, what it will collide with, and its snapshots.

import { act } from "../act.js";
import { read } from "../api.js";
import { command } from "../command.js";
import { h, patch } from "../dom.js";
import { form } from "../form.js";
import { problem } from "../notices.js";
import { badge, concernBadge, facts, plural, prose, section, sentence, who } from "../parts.js";
import { refresh, taskAddress } from "../route.js";
import { ago, length } from "../time.js";
import { diff, dropComments, forgetDiff, writtenComments } from "./diff.js";

// A verdict is on the commits that were read, so new ones don't replace the diff until the person asks for that.
let reading = null;

export function forgetCode() {
  reading = null;
  forgetDiff();
}

export async function loadCode(id) {
  const found = await read("code", { id });
  const isOvertaken = reading?.id === id && reading.found.landing && reading.found.landing.head !== found.landing?.head;
  if (isOvertaken) return { ...reading.found, feedback: found.feedback, overtaken: found.landing ? "It has new commits" : "It was reopened" };
  reading = { id, found };
  return found;
}

function verdictForm(id, head) {
  async function submit({ values, button }) {
    const note = [values.note.trim(), ...writtenComments(id)].filter(Boolean).join("\n\n");
    await act("review", { task_id: id, head, approve: button === "Approve", note }, `${button === "Approve" ? "Approved" : "Rejected"} ${id}.`);
    dropComments(id);
  }
  const fields = [{ name: "note", label: "A note for the next agent. Your comments on lines go with it.", lines: 1 }];
  return form({ key: `review ${id}`, isBare: true, fields, buttons: ["Approve", "Reject"], submit });
}

function check(id, { command: line, passed, seconds }) {
  const output = ({ text, is_cut: isCut }) =>
    text === null ? h("p.muted", "This clone has no log of it.") : [isCut && h("p.muted", "The end of its output:"), h("pre", { tabindex: 0 }, text || "It printed nothing.")];
  const ontoggle = async ({ target }) => target.open && patch(target.lastChild, await read("log", { id, command: line }).then(output, problem));
  const summary = h("summary", badge(passed ? "good" : "bad", passed ? "Passed" : "Failed"), " ", h("code", line), h("span.muted", ` ${length(0, seconds)}`));
  return h("details.check", { "data-key": `${line} ${passed} ${seconds}`, "data-own": true, ontoggle }, summary, h("div"));
}

function pullRequest({ number, url, state, ci, review }) {
  const link = /^https?:\/\//i.test(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, `#${number}`) : `#${number}`;
  return [link, ` is ${state}`, ci && `, CI ${ci}`, review && `, ${review.replace("_", " ")}`];
}

function concern({ kind, summary, blocks, approved, failing = [], removed = [] }, waits) {
  const tests = (words, names) => names.map((name) => h("p", h("span.muted", words), h("code", name)));
  const state = blocks && (approved ? badge("good", "Approved") : badge("bad", waits ? "Needs an approval" : "Forced"));
  return h("div.note", h("div.holder", concernBadge(kind), state), prose(sentence(summary)), tests("Fails: ", failing), tests("Removed or skipped: ", removed));
}

function landing(id, { state, branch, head, commit, error, review, concerns, pull_request: pull, checks = [], unchecked = [] }) {
  const waits = state === "unlanded";
  return [
    facts({
      Code: [{ unlanded: "Unlanded, at ", landed: "Landed in ", reverted: "Reverted. It had landed in " }[state], h("code", (waits ? head : (commit ?? head)).slice(0, 10)), waits && branch && [" on ", h("code", branch)]],
      Review: review && [badge(review.verdict === "approved" ? "good" : "bad", sentence(review.verdict)), ` by ${review.by}`],
      "Pull request": pull && pullRequest(pull),
      Checks: checks.length > 0 && checks.map((each) => check(id, each)),
      Unchecked: unchecked.length > 0 && unchecked.map((gap) => prose(`${sentence(gap.reason)}. Next: ${gap.hint}`)),
      "Last try": error && prose(error),
      "To revert it": state === "landed" && command(`tur task revert ${id} -n WHY`),
      "To land it": waits && command(`tur task land ${id}`),
    }),
    concerns.length > 0 && section("Concerns", concerns.map((each) => concern(each, waits))),
    waits && section("Your verdict", verdictForm(id, head)),
  ];
}

const reviewed = ({ at, label, note }) => h("div.note", h("div.holder", h("strong", label), h("span.left", ago(at))), note && prose(note));

function collision({ other, files, conflicts }) {
  const partner = other ? h("a.id", { href: taskAddress(other, "code") }, other) : "the trunk";
  return conflicts.length
    ? h("p", badge("warn", "Conflict"), " with ", partner, ` in ${conflicts.join(", ")}`)
    : h("p", badge("plain", "Merges"), " with ", partner, `, which also changes ${files.join(", ")}`);
}

const snapshot = ({ id, timestamp, agent_id: agentId, files }) =>
  h(
    "div.note",
    { "data-key": id },
    h("div.holder", who(agentId), h("span.muted", plural(files.length, "file")), h("span.left", ago(timestamp))),
    h("p.path", files.slice(0, 8).join(", "), files.length > 8 && ", …"),
    command(`tur snapshot restore ${id}`),
  );

export function code(id, { landing: work, feedback, change, forecast, snapshots, overtaken }) {
  const showNew = h("button", { onclick: () => (forgetCode(), refresh()) }, "Show the new diff");
  return [
    overtaken && h("p.notice.warn", h("strong", `${overtaken} since you opened this diff. `), showNew),
    work && landing(id, work),
    feedback.length > 0 && section("Reviews", feedback.map(reviewed)),
    forecast.length > 0 && section("Forecast", forecast.map(collision)),
    section("Changes", diff(id, change, work?.state === "unlanded")),
    snapshots.length > 0 && section("Snapshots of uncommitted work", snapshots.map(snapshot)),
  ];
}
