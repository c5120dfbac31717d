// What the page tells the person: errors, passing news, and that it is offline.

import { h, patch } from "./dom.js";
import { sentence } from "./parts.js";

const NEWS_MS = 6000;
const ERROR_MS = 15_000;

const inWords = (error) => [h("strong", `${sentence(error.message).replace(/\.$/, "")}. `), error.hint && sentence(error.hint)];

export const problem = (error) => h("p.notice.bad", inWords(error));

/** An open dialog covers the page and hides it from screen readers, so the notice goes inside that. */
function float(node, content) {
  const parent = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (content && node.parentNode !== parent) parent.append(node);
  patch(node, content);
  node.togglePopover(Boolean(content));
}

const [toastNode, bannerNode, liveNode] = ["toast", "banner", "live"].map((id) => document.getElementById(id));
let fading;
toastNode.onclick = () => float(toastNode, null);

export function toast(news) {
  const failed = news instanceof Error;
  toastNode.classList.toggle("bad", failed);
  float(toastNode, failed ? inWords(news) : news);
  clearTimeout(fading);
  fading = setTimeout(() => float(toastNode, null), failed ? ERROR_MS : NEWS_MS);
}

export function showConnection(error) {
  float(bannerNode, error && [h("strong", "Offline. "), inWords(error)]);
  patch(liveNode, error ? "Offline" : "Live");
  liveNode.classList.toggle("off", Boolean(error));
}

// What was said inside a dialog stays in sight when that closes.
addEventListener(
  "close",
  () => [toastNode, bannerNode].forEach((node) => node.hasChildNodes() && float(node, [...node.cloneNode(true).childNodes])),
  true,
);
