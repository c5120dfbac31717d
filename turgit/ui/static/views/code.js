// A task's code, in the drawer: its diff and a verdict on it, what it will collide with, and its snapshots.

import { act } from "../act.js";
import { read } from "../api.js";
import { command } from "../command.js";
import { h } from "../dom.js";
import { form } from "../form.js";
import { problem } from "../notices.js";
import { badge, facts, plural, prose, section, sentence, who } from "../parts.js";
import { refresh, taskAddress } from "../route.js";
import { ago } from "../time.js";

// A verdict is on the commits that were read, so new ones don't replace the diff until the person asks for that.
let reading = null;

export function forgetCode() {
  reading = null;
}

export async function loadCode(id) {
  const found = await read("code", { id });
  const isOvertaken = reading?.id === id && reading.found.landing && found.landing && reading.found.landing.head !== found.landing.head;
  if (isOvertaken) return { ...reading.found, isOvertaken };
  reading = { id, found };
  return found;
}

function file(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const [head, body] = firstHunk < 0 ? [lines, []] : [lines.slice(0, firstHunk), lines.slice(firstHunk)];
  const name = lines[0].replace(/^diff --git \w\/(.*) \w\/\1$/, "$1").replace(/^diff --git /, "");
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  const line = (each) => h({ "+": "ins", "-": "del", "@": "span.hunk" }[each[0]] ?? "span.same", ("+- ".includes(each[0]) ? each.slice(1) : each) || " ");
  return h(
    "section.patch",
    { "data-key": name },
    h("h4", h("span.path", name), h("span.left", `+${count("+")} −${count("-")}`)),
    head.slice(1).filter((each) => !/^(index|---|\+\+\+) /.test(each)).map((each) => h("span.hunk", each)),
    body.map(line),
  );
}

function verdictForm(id, head) {
  const submit = ({ values, button }) =>
    act("review", { task_id: id, head, approve: button === "Approve", ...values }, `${button === "Approve" ? "Approved" : "Rejected"} ${id}.`);
  return form({ key: `review ${id}`, isBare: true, fields: [{ name: "note", label: "A note for its author", lines: 1 }], buttons: ["Approve", "Reject"], submit });
}

function landing(id, { state, branch, head, commit, error, review, checks = [], unchecked = [] }) {
  const waits = state === "unlanded";
  return [
    facts({
      Code: [waits ? "Unlanded, at " : "Landed in ", h("code", (waits ? head : (commit ?? head)).slice(0, 10)), waits && branch && [" on ", h("code", branch)]],
      Review: review && [badge(review.verdict === "approved" ? "good" : "bad", sentence(review.verdict)), ` by ${review.by}`, review.note && prose(review.note)],
      Checks: checks.length > 0 && checks.map((each) => h("p", badge(each.passed ? "good" : "bad", each.passed ? "Passed" : "Failed"), " ", h("code", each.command))),
      Unchecked: unchecked.length > 0 && unchecked.map((gap) => prose(`${sentence(gap.reason)}. Next: ${gap.hint}`)),
      "Last try": error && prose(error),
      "To land it": waits && command(`tur task land ${id}`),
    }),
    waits && section("Your verdict", verdictForm(id, head)),
  ];
}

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

export function code(id, { landing: work, diff, cut, missing, forecast, snapshots, isOvertaken }) {
  const showNew = h("button", { onclick: () => (forgetCode(), refresh()) }, "Show the new diff");
  return [
    isOvertaken && h("p.notice.warn", h("strong", "It has new commits since you opened this diff. "), showNew),
    work && landing(id, work),
    forecast.length > 0 && section("Forecast", forecast.map(collision)),
    section(
      "Changes",
      missing ? problem(missing) : diff ? diff.split(/^(?=diff --git )(?<![\r\u2028\u2029])/m).map(file) : h("p.muted", "It has changed no code yet."),
      cut && [h("p.muted", "The diff is cut off here. For all of it:"), command(`tur task diff ${id}`)],
    ),
    snapshots.length > 0 && section("Snapshots of uncommitted work", snapshots.map(snapshot)),
  ];
}
