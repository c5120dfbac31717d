// Operations, newest first, by day.

import { read } from "../api.js";
import { h } from "../dom.js";
import { agentFilter, empty, heading, searchField } from "../parts.js";
import { set } from "../route.js";
import { day } from "../time.js";
import { operation } from "./operation.js";

const MORE = 200;

/** A time in the address is local, and names a whole minute. */
const epoch = (local, offset) => (Date.parse(local) > 0 ? String(Math.floor(Date.parse(local) / 1000) + offset) : null);

export const load = ({ agent, search, from, to, limit }) => read("timeline", { agent, search, limit, from: epoch(from, 0), to: epoch(to, 60) });

const timeField = (name, label, value) =>
  h("label.when", label, h("input", { type: "datetime-local", value, max: "9999-12-31T23:59", onchange: ({ target }) => set({ [name]: target.value }) }));

export function draw({ operations, more }, { agent, search, from, to }, totals) {
  if (operations.length === 0 && !(agent || search || from || to)) {
    return empty("Nothing has happened yet", "Each change to the state is one operation, and shows here with its diff.", "tur init");
  }
  const days = Map.groupBy(operations, (row) => day(row.timestamp));
  return [
    heading("Timeline", "Every operation, newest first. Open one to see what it changed, or to undo it."),
    h("div.tools.filters", searchField("search", "Filter operations", search), agentFilter(totals.authors, agent), timeField("from", "From", from), timeField("to", "To", to)),
    operations.length === 0 && empty("No operation matches", "The filter looks for all of your words in summaries, operations, task ids and commits."),
    [...days].map(([name, rows]) => h("section.day", { "data-key": name }, h("h2", name), h("div.box", rows.map((row) => operation(row))))),
    more && h("button.more", { onclick: () => set({ limit: operations.length + MORE }) }, "Show earlier operations"),
  ];
}
