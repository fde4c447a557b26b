// Hides a conversation as soon as it is flagged as distressing. The flag waits on this device until the server has it.

import { say } from "./config.js";
import { request, showDialog, showNotice } from "./screen.js";
import { load, store } from "./storage.js";

export function hideIfFlagged(path, body) {
  if (body.reason === "distressing") hideFlagged(path, body);
}

export function hideFlagged(path, body) {
  store("flag", { path, body });
  showNotice(say("hiddenTitle"), say("hidden"), { canCheckAgain: false });
}

/** Call it once the server has answered. */
export async function offerSupport({ reason }) {
  if (reason !== "distressing") return;
  store("flag", null);
  await showDialog("help");
}

/** Call it before anything is shown, or a reload would bring the conversation back. */
export async function deliverFlag() {
  const flag = load("flag");
  if (!flag) return;
  await request("PUT", flag.path, flag.body).catch((refused) => {
    // It waits for a link that works. After any other refusal, sending it again would not help.
    if (refused.status === 401) throw refused;
  });
  store("flag", null);
}
