// What waits for what.

import { read } from "../api.js";
import { h } from "../dom.js";
import { NODE, layout } from "../layout.js";
import { STATUS, badge, dot, empty, heading, number, plural } from "../parts.js";
import { address, changed } from "../route.js";

export const load = ({ around }) => read("graph", { around });

const arrow = (id) =>
  h("marker", { id, viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" }, h("path", { d: "M0 0l8 4-8 4z" }));

function picture({ nodes, edges, critical_path: critical }, around) {
  const { width, height, place, paths } = layout(nodes, edges);
  const isCritical = ({ source, target }) => critical.includes(source) && critical[critical.indexOf(source) + 1] === target;
  const node = ({ task_id: id, status, title: name, critical: onPath, lost }) => {
    const needs = edges.filter((edge) => edge.target === id).map((edge) => edge.source);
    return h(
      `a.node.is-${status}${onPath ? ".critical" : ""}`,
      {
        href: changed({ task: id }),
        "data-key": id,
        "aria-current": id === around && "true",
        title: needs.length ? `${name}\nDepends on ${needs.join(", ")}` : name,
        style: `left: ${place(id).x}px; top: ${place(id).y}px; width: ${NODE.width}px; height: ${NODE.height}px`,
      },
      h("div.row", dot(status), h("span.id", id), lost ? badge("bad", "Lease lost") : h("span.muted", STATUS[status])),
      h("div.name", name),
    );
  };
  // In reading order, so that Tab goes from prerequisites to what waits for them.
  const ordered = nodes.toSorted((a, b) => place(a.task_id).x - place(b.task_id).x || place(a.task_id).y - place(b.task_id).y);
  const lines = [
    paths.map((d, n) => !isCritical(edges[n]) && h("path.edge", { d })),
    paths.map((d, n) => isCritical(edges[n]) && h("path.edge.critical", { d })),
  ];
  return h(
    "div.canvas",
    { style: `width: ${width}px; height: ${height}px` },
    h("svg", { width, height, "aria-hidden": "true" }, h("defs", arrow("arrow"), arrow("critical-arrow")), lines),
    ordered.map(node),
  );
}

export function draw(graph, { around }) {
  const { nodes, total, critical_path: critical } = graph;
  if (nodes.length === 0) {
    const title = around ? `${around} has no links` : "No open task depends on another";
    return empty(title, "Dependencies show here, with the longest chain of open tasks marked.", "tur task update AUTH-13 --depends-on AUTH-12");
  }
  const summary =
    nodes.length < total
      ? `${nodes.length} of ${number(total)} linked tasks, nearest to ${around ?? "the critical path and current work"}. A task's details lead to the graph around it.`
      : `${plural(total, "linked task")}. An arrow leads to what waits.`;
  return [
    heading(
      around ? `Graph around ${around}` : "Graph",
      summary,
      nodes.some((node) => node.critical) && h("span.legend", `Critical path: ${plural(critical.length, "task")}`),
      around && h("a", { href: address("graph") }, "Show all open work"),
    ),
    h("div.box.scroller", picture(graph, around)),
  ];
}
