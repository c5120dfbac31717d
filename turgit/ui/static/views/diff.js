// A diff to review: the list of files, and each file's lines, which fold and take comments.

import { read } from "../api.js";
import { h } from "../dom.js";
import * as drafts from "../drafts.js";
import { problem } from "../notices.js";
import { badge, concernBadge, number, plural } from "../parts.js";
import { repaint } from "../route.js";

// A file starts folded if it is longer than this, or once the files before it have filled the page.
const LONG_FILE = 400;
const OPEN_LINES = 2500;
const OPEN_FILES = 25;
const NO_FILE = "000000";
const SPECIAL = { 120000: "symbolic link", 160000: "submodule" };

// The lines that were loaded, by the file's two contents, and whether the person has opened or folded a file, by its path.
const loaded = new Map();
const chosen = new Map();

export function forgetDiff() {
  loaded.clear();
  chosen.clear();
}

// Comments are a draft, {place: text}, until a verdict sends them. A place names a file and a line, and quotes that.
const commentsKey = (taskId) => `comments ${taskId}`;
const commentsOn = (taskId) => drafts.get(commentsKey(taskId)) ?? {};
export const dropComments = (taskId) => drafts.drop(commentsKey(taskId));

/** A paragraph for each comment that has any text. */
export const writtenComments = (taskId) =>
  Object.entries(commentsOn(taskId))
    .filter(([, text]) => text.trim())
    .map(([place, text]) => `${place}\n${text.trim()}`);

function setComment(taskId, place, text) {
  const comments = { ...commentsOn(taskId), [place]: text };
  if (text === null) delete comments[place];
  drafts.keep(commentsKey(taskId), comments);
}

function commentBox(taskId, place, text) {
  const oninput = ({ target }) => setComment(taskId, place, target.value);
  return h(
    "form.comment",
    { "data-key": place },
    h("textarea", { value: text, rows: 2, "aria-label": `Comment on ${place}`, placeholder: "A comment, which is sent with your verdict", oninput }),
    h("button.quiet.small", { type: "button", onclick: () => (setComment(taskId, place, null), repaint()) }, "Remove"),
  );
}

async function loadPage(key, { base, head }, { names, status }) {
  const page = loaded.get(key) ?? { lines: [] };
  loaded.set(key, Object.assign(page, { isLoading: true }));
  const found = await read("patch", { base, head, names, status, start: page.lines.length }).catch((error) => ({ error, lines: [], more: true }));
  Object.assign(page, { error: null }, found, { lines: [...page.lines, ...found.lines], isLoading: false });
  repaint();
}

/** `review` is null where no verdict can be given. Otherwise it has the task's id and the comments not yet drawn. */
function line([sign, before, after, whole, cut], path, review, showsReturns) {
  const text = whole.replace(/\r$/, showsReturns ? "␍" : "");
  if ("@\\".includes(sign)) return h("div.hunk", text);
  const place = `${path}:${after ?? before}${after ? "" : " (removed)"}: ${text.trim().slice(0, 120)}`;
  const comment = review?.left[place];
  delete review?.left[place];
  const onclick = ({ target }) => {
    setComment(review.id, place, comment ?? "");
    repaint();
    target.closest(".line").nextSibling.querySelector("textarea").focus();
  };
  const numbers = [h("span", before), h("span", after)];
  return [
    h(
      "div.line",
      review ? h("button.numbers", { onclick, "aria-label": `Comment on line ${after ?? before}` }, numbers) : h("span.numbers", numbers),
      h({ "+": "ins", "-": "del", " ": "span.same" }[sign], text || " ", cut > 0 && h("span.muted", ` … and ${number(cut)} more characters`)),
    ),
    comment !== undefined && commentBox(review.id, place, comment),
  ];
}

function title({ path, old_path: oldPath, status, added, removed, modes, concerns, is_check: isCheck }) {
  return [
    h("span.path", status === "renamed" ? `${oldPath} → ${path}` : path),
    status !== "modified" && badge("plain", status),
    modes[0] !== modes[1] && !modes.includes(NO_FILE) && badge("plain", `mode ${modes.join(" → ")}`),
    [...new Set(modes)].map((mode) => SPECIAL[mode] && badge("warn", SPECIAL[mode])),
    isCheck && badge("info", "Check file"),
    concerns.map(concernBadge),
    h("span.left", added === null ? "binary" : `+${number(added)} −${number(removed)}`),
  ];
}

function file(found, isOpen, change, review) {
  const key = `${found.path} ${found.blobs}`;
  if (isOpen && !loaded.has(key)) loadPage(key, change, found);
  const page = loaded.get(key);
  const hasMixedEndings = isOpen && new Set(page.lines.filter(([sign]) => " +-".includes(sign)).map((each) => each[3].endsWith("\r"))).size > 1;
  const toggle = () => (chosen.set(found.path, !isOpen), repaint());
  return h(
    "section.patch",
    { "data-key": found.path },
    h("h4", h("button", { "aria-expanded": `${isOpen}`, onclick: toggle }, title(found))),
    isOpen && [
      page.lines.map((each) => line(each, found.path, review, hasMixedEndings)),
      page.error && problem(page.error),
      page.isLoading ? h("div.hunk", "Loading…") : page.lines.length === 0 && !page.error && h("div.hunk", "No lines to show."),
      page.more && !page.isLoading && h("button.more", { onclick: () => loadPage(key, change, found) }, "Show more of this file"),
    ],
  );
}

function listed(found) {
  const onclick = () => {
    chosen.set(found.path, true);
    repaint();
    const heading = document.querySelector(`.patch[data-key="${CSS.escape(found.path)}"] h4 button`);
    heading.scrollIntoView();
    heading.focus();
  };
  return h("li", { "data-key": found.path }, h("button", { onclick }, title(found)));
}

export function diff(taskId, change, takesComments) {
  const { files } = change;
  if (change.missing) return problem(change.missing);
  if (files.length === 0) return h("p.muted", "It has changed no code.");
  const review = takesComments ? { id: taskId, left: commentsOn(taskId) } : null;
  let room = OPEN_LINES;
  const patches = files.map((found, position) => {
    const length = found.added + found.removed;
    const fits = length > 0 && length <= Math.min(LONG_FILE, room) && position < OPEN_FILES;
    if (fits) room -= length;
    return file(found, chosen.get(found.path) ?? fits, change, review);
  });
  const sum = (name) => number(files.reduce((total, each) => total + each[name], 0));
  return [
    h("p.muted", `${plural(files.length, "file")}, +${sum("added")} −${sum("removed")}.`, review && " To comment on a line, click its number."),
    files.length > 1 && h("ul.file-list", { "aria-label": "Changed files" }, files.map(listed)),
    patches,
    // A comment whose line is folded away, or has changed since, is still sent, so it stays in sight.
    Object.entries(review?.left ?? {}).map(([place, text]) => [h("p.path", place), commentBox(taskId, place, text)]),
  ];
}
