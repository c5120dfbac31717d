// What was typed and not yet sent. The browser stores it, so it outlasts a reload and a restart of the panel.

// Another project's panel may get the same port later, and with it the same storage.
let prefix = "";
// The page goes on with these when the storage is full.
const unstored = new Map();

export function belongTo(clone) {
  prefix = `draft ${clone}\n`;
}

export const get = (key) => unstored.get(key) ?? JSON.parse(localStorage.getItem(prefix + key));

export function keep(key, draft) {
  try {
    localStorage.setItem(prefix + key, JSON.stringify(draft));
    unstored.delete(key);
  } catch {
    unstored.set(key, draft);
  }
}

export function drop(key) {
  unstored.delete(key);
  localStorage.removeItem(prefix + key);
}

/** The rest of each key that begins with these words. */
export const after = (start) =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix + start))
    .map((key) => key.slice((prefix + start).length))
    .sort();
