// A command that the person runs in a terminal, with a button that copies it.

import { h } from "./dom.js";
import { toast } from "./notices.js";

export function command(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied the command."), toast);
  return h("div.command", h("code", text), h("button.quiet.small", { onclick: copy, "aria-label": `Copy ${text}` }, "Copy"));
}
