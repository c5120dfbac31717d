// Times in words, by the server's clock. They are seconds since the epoch, or RFC 3339.

let skew = 0;
export const now = () => Date.now() / 1000 + skew;
export const seconds = (time) => (typeof time === "string" ? Date.parse(time) / 1000 : time);

export function setClock(serverNow) {
  skew = serverNow - Date.now() / 1000;
}

function span(length) {
  if (length < 60) return `${Math.ceil(length)} s`;
  if (length < 7200) return `${Math.round(length / 60)} min`;
  return length < 172800 ? `${Math.round(length / 3600)} h` : `${Math.round(length / 86400)} days`;
}

export const length = (from, to) => span(Math.max(seconds(to) - seconds(from), 0));
export const remaining = (time) => seconds(time) - now();
export const left = (time) => (remaining(time) > 0 ? `${span(remaining(time))} left` : "expired");
export const ago = (time) => (remaining(time) > -60 ? "just now" : `${span(-remaining(time))} ago`);

const format = (options) => (time) => new Date(seconds(time) * 1000).toLocaleString(undefined, options);
export const clock = (time, withSeconds) => format({ hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined, hourCycle: "h23" })(time);
export const day = format({ dateStyle: "full" });
export const moment = format({ dateStyle: "medium", timeStyle: "short" });
