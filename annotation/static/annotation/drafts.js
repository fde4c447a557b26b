// A draft is written to this device at once, and stays there until the server confirms it.

import { keep, recall } from "./device.js";
import { config, insist, Refused, send } from "./server.js";

const PAUSE_MS = 400;
const HEARTBEAT_MS = Math.min(60, config.leaseSeconds / 4) * 1000;

export class Drafts {
  #unsent = recall("draft");
  #onDevice = true;
  #sending = null;
  #timer;
  #lastContact = Date.now();

  constructor(report) {
    this.report = report;
    document.addEventListener("visibilitychange", () => document.hidden && this.flush());
    addEventListener("beforeunload", (event) => this.#unsent && !this.#onDevice && event.preventDefault());
  }

  save(id, answer) {
    this.#unsent = { id, answer };
    this.#onDevice = keep("draft", this.#unsent);
    this.report("Saving…");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  /** Resolves once the server has the latest draft. One request at a time, so none overtakes another. */
  flush(onTrouble = () => this.report(this.#onDevice ? "Offline. Saved on this device" : "Offline. Keep this page open")) {
    this.#sending ??= insist(() => this.#sendLatest(), onTrouble)
      .catch((refused) => this.#giveUp(refused))
      .finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #sendLatest() {
    while (this.#unsent) {
      const draft = this.#unsent;
      await send("PUT", `assignments/${draft.id}/draft/`, draft.answer);
      this.#lastContact = Date.now();
      if (this.#unsent === draft) {
        this.discard();
        this.report("Draft saved");
      }
    }
  }

  #giveUp(refused) {
    // With the sign-in refused, the draft waits on the device for a link that works.
    if (refused instanceof Refused && refused.status !== 401) this.discard();
    this.report(`Draft not saved. ${refused.message}`);
  }

  discard() {
    this.#unsent = null;
    keep("draft", null);
  }

  /** Reading is activity too, so scrolling keeps the lease. */
  stillHere(id) {
    if (Date.now() - this.#lastContact < HEARTBEAT_MS) return;
    this.#lastContact = Date.now();
    // Nothing is lost if this fails: work is accepted after the lease has run out.
    send("PUT", `assignments/${id}/lease/`).catch(() => {});
  }
}
