// Asks the server again and again whether the state has moved, and so also knows whether it is there.

import { send } from "./api.js";
import { setClock } from "./time.js";

const PULSE_MS = 700;
// A suspended server still accepts connections, so only its silence gives it away.
export const SILENCE_MS = 5000;

let failure = null;

/** Why the last pulse failed, or null. */
export const outage = () => failure;

/** `onPulse` gets the state's commit after each pulse, which means nothing during an outage. */
export async function watch(onPulse) {
  for (let first = true; ; first = false) {
    if (first || !document.hidden) {
      const pulse = await send("GET", "panel/pulse", undefined, { patience: SILENCE_MS }).catch((error) => error);
      failure = pulse instanceof Error ? pulse : null;
      if (failure) dispatchEvent(new Event("outage"));
      else setClock(pulse.now);
      onPulse(pulse.commit);
    }
    await new Promise((resolve) => setTimeout(resolve, PULSE_MS));
  }
}
