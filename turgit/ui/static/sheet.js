// A form in a dialog of its own.

import { h, patch } from "./dom.js";
import { forgetRefusal, form } from "./form.js";

const dialog = document.getElementById("form");
const frame = h("div.frame");
dialog.append(frame);

let describe = null;

function draw() {
  const mine = describe;
  const { title, about, submit, ...rest } = describe();
  const submitAndClose = async (given) => {
    await submit(given);
    if (describe === mine) dialog.close();
  };
  patch(
    frame,
    h("header", h("div", h("h2", { id: "form-title" }, title), about && h("p.muted", about)), h("button.quiet", { onclick: () => dialog.close() }, "Close")),
    form({ ...rest, submit: submitAndClose }),
  );
}

/** `description` is called for each drawing. It gives a `title`, perhaps `about`, and what `form` takes. */
export function openSheet(description) {
  describe = description;
  forgetRefusal(describe().key);
  patch(frame);
  draw();
  dialog.showModal();
  frame.querySelector("form :is(input, textarea, select, button)").focus();
}

addEventListener("repaint", () => dialog.open && draw());
