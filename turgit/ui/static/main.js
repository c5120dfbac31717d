// Draws the view that the address names, and keeps it in step with the state.

import { read } from "./api.js";
import { outage, watch } from "./connection.js";
import { h, keepingFocus, patch } from "./dom.js";
import * as drafts from "./drafts.js";
import { listenForKeys } from "./keys.js";
import { problem, showConnection } from "./notices.js";
import { RUN_STATES, number } from "./parts.js";
import { address, here } from "./route.js";
import { setUpTheme } from "./theme.js";

// Each is a module in views/, and its place here is its shortcut.
const VIEWS = new Map(
  Object.entries({ attention: "Needs you", board: "Board", agents: "Agents", graph: "Graph", files: "Files", timeline: "Timeline", epics: "Epics", inbox: "Inbox", run: "Run" }),
);
// Leases and monitors run out, and files change, without any commit.
const STALE_MS = 10_000;
const PRELOAD_AFTER_MS = 500;
const DAMAGE = { message: "some of the state can't be read", hint: "To mend it: tur doctor --fix" };
const $ = (id) => document.getElementById(id);
const moduleOf = (name) => import(`./views/${name}.js`);

const drawn = { commit: undefined, at: 0, place: "" };
let shown = null;
let drawer = null;
let failure = null;
let wanted = false;
let drawing = false;

function paintFrame({ name, totals }) {
  const counts = { attention: totals.attention, board: totals.open, agents: totals.agents.length, files: totals.claimed, inbox: totals.unread };
  const links = [...VIEWS].map(([each, title], n) =>
    h(
      "a",
      { href: address(each), "aria-current": each === name && "page", "aria-keyshortcuts": n, title: `Shortcut: ${n}` },
      title,
      each === "run" && totals.run && h(`span.dot.${RUN_STATES[totals.run][0]}`, { title: RUN_STATES[totals.run][1] }),
      counts[each] > 0 && h(["attention", "inbox"].includes(each) ? "span.count.urgent" : "span.count", number(counts[each])),
    ),
  );
  patch($("nav"), links);
  patch($("project"), totals.project);
  $("live").title = `Sync: ${totals.sync}`;
  document.title = `${totals.attention ? `(${totals.attention}) ` : ""}${VIEWS.get(name)} · ${totals.project} · turgit`;
}

function paint() {
  if (!shown) return;
  const { name, view, data, params, totals, task } = shown;
  paintFrame(shown);
  const content = data instanceof Error ? problem(data) : view.draw(data, params, totals);
  keepingFocus($("view"), () => patch($("view"), totals.damaged > 0 && problem(DAMAGE), h(`div.view.${name}`, { "data-key": name }, content)));
  const place = `${name} ${params.around}`;
  if (place !== drawn.place) {
    scrollTo(0, 0);
    $("view").querySelector("[aria-current]")?.scrollIntoView({ block: "center", inline: "center" });
  }
  drawn.place = place;
  drawer?.show(task, totals);
}

async function load() {
  const beganAt = performance.now();
  const counting = read("totals");
  if (!VIEWS.has(here().view)) {
    moduleOf("board").catch(() => {}); // It is the likelier, and can load while the server counts.
    const { attention, run } = await counting;
    const first = attention ? "attention" : run ? "run" : "board";
    if (!VIEWS.has(here().view)) history.replaceState(history.state, "", address(first, here().params));
  }
  const { view: name, params } = here();
  const loadView = async () => {
    const view = await moduleOf(name);
    return [view, await view.load(params).catch((error) => error)];
  };
  const loadTask = async () => (drawer ??= await moduleOf("drawer")).load(params);
  const [totals, [view, data], task] = await Promise.all([counting, loadView(), params.task && loadTask()]);
  if (data.status === 0) throw data;
  await drafts.belongTo(totals.clone);
  // The other views come a moment after the first, so that they neither delay it nor depend on the server later.
  if (!shown) setTimeout(() => [...VIEWS.keys(), "drawer"].forEach((each) => moduleOf(each).catch(() => {})), PRELOAD_AFTER_MS);
  shown = { name, view, data, params, totals, task };
  dispatchEvent(new CustomEvent("loaded", { detail: beganAt }));
  paint();
}

/** One load at a time, however fast the agents write. */
async function redraw() {
  wanted = true;
  if (drawing) return;
  drawing = true;
  try {
    while (wanted) {
      wanted = false;
      await load();
    }
    [drawn.at, failure] = [Date.now(), null];
  } catch (error) {
    [drawn.at, failure] = [0, error];
  }
  drawing = false;
  showConnection(outage() ?? failure);
}

function onPulse(commit) {
  showConnection(outage() ?? failure);
  if (outage()) return void (drawn.at = 0);
  const isNew = commit !== drawn.commit;
  drawn.commit = commit;
  const staleMs = shown?.view.staleMs?.(shown.data) || STALE_MS;
  if (isNew || (!drawing && Date.now() - drawn.at >= staleMs)) redraw();
}

setUpTheme($("theme"));
listenForKeys([...VIEWS.keys()]);
addEventListener("refresh", redraw);
addEventListener("repaint", paint);
watch(onPulse);
