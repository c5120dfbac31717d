// Which files are claimed, and who holds a path.

import { read } from "../api.js";
import { h } from "../dom.js";
import { badge, empty, heading, holder, plural, searchField, taskLink, timeLeft, who } from "../parts.js";

export const load = ({ search }) => read("files", { search });

function row({ path, guarded, task }) {
  const remark = !guarded
    ? badge("plain", "Not guarded", task.lost ? "Its lease has ended" : "A blocked task guards no files")
    : task.holder.how === "kept" && badge("accent", "Kept for a handover");
  return h(
    "tr",
    { "data-key": `${task.task_id} ${path}` },
    h("td", h("span.path", path), " ", remark),
    h("td", who(task.holder.agent_id)),
    h("td", taskLink(task)),
    h("td", timeLeft(task.holder)),
  );
}

function verdictOn({ outside, shared, task, overlapping }) {
  if (outside) return "is not a path in this repository.";
  if (shared) return "is shared, so no claim locks it.";
  if (task) return "is held:";
  return overlapping.length ? `overlaps ${plural(overlapping.length, "claim")}, listed below.` : "is held by nobody.";
}

function answer(asked) {
  const [{ path, task }, verdict] = [asked, verdictOn(asked)];
  return h("div.answer.box", { role: "status" }, h("p", h("code", path), ` ${verdict}`), task && [holder(task.holder), taskLink(task)]);
}

export function draw({ claims, asked }, { search = "" }, totals) {
  const words = search.toLowerCase().split(/\s+/);
  const matches = ({ path, task }) => words.every((word) => `${path} ${task.task_id} ${task.holder.agent_id}`.toLowerCase().includes(word));
  const shown = claims.filter((claim) => matches(claim) || claim.task.task_id === asked?.task?.task_id || asked?.overlapping?.includes(claim.path));
  const head = h("tr", ["Path", "Claimed by", "Task", "Lease"].map((name) => h("th", { scope: "col" }, name)));
  return [
    heading("Files", `${plural(totals.claimed, "path")} guarded against other agents`, searchField("search", "Who holds this path?", search)),
    asked && answer(asked),
    shown.length > 0 && h("div.box", h("table.claims", h("thead", head), h("tbody", shown.map(row)))),
    claims.length === 0 &&
      empty("No files are claimed", "A claim with targets guards them against other agents' edits and commits.", "tur task claim AUTH-12 --target src/auth/"),
  ];
}
