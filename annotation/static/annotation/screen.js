// What the page shows around the questions.

export const byId = (id) => document.getElementById(id);

export function showConversation({ messages, language, simulated }) {
  byId("messages").replaceChildren(...messages.map((message) => messageElement(message, language)));
  byId("simulated").hidden = !simulated;
  byId("notice").hidden = true;
  byId("work").hidden = false;
  openQuestions(false);
  byId("conversation").scrollTop = 0;
  focusConversation();
}

/** Lets the arrow keys scroll, and starts a screen reader at the top. It needs no ring for that. */
export function focusConversation() {
  const pane = byId("conversation");
  pane.classList.add("quietly-focused");
  pane.addEventListener("blur", () => pane.classList.remove("quietly-focused"), { once: true });
  pane.focus();
}

function messageElement({ role, speaker, html }, language) {
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const message = element("li", { className: `message ${role}` });
  // The server's HTML has every tag in the text escaped.
  const text = element("div", { className: "prose", dir: "auto", innerHTML: html });
  if (/^[a-z]{2,3}(-\w+)*$/i.test(language)) text.lang = language;
  message.append(element("span", { className: "speaker", textContent: speaker }), text);
  return message;
}

export function showNotice(title, text, { canCheckAgain = true } = {}) {
  const isNew = byId("notice").hidden;
  byId("work").hidden = true;
  byId("notice").hidden = false;
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  byId("check-again").hidden = !canCheckAgain;
  if (isNew) byId("notice").focus();
}

export function showProgress({ rated, left, correctable }) {
  byId("progress-text").textContent = left ? `${rated} rated · ${left} left` : `${rated} rated`;
  Object.assign(byId("progress-bar"), { hidden: left === null, max: rated + left || 1, value: rated });
  byId("correct").hidden = !correctable;
}

export function showMode({ correcting }) {
  byId("correcting").hidden = !correcting;
  byId("skip").hidden = correcting;
  byId("submit").textContent = correcting ? "Save correction" : "Submit";
  if (correcting) byId("correct").hidden = true;
}

export function showAnswered(count, total) {
  byId("answered").textContent = `${count} of ${total} answered`;
  byId("work").classList.toggle("complete", count === total);
}

export const showSaved = (text) => (byId("saved").textContent = text);

export function showProblem(text) {
  // Setting the same text again would have a screen reader repeat it.
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
}

export function showBusy(busy) {
  byId("questions").inert = busy;
  for (const id of ["submit", "skip", "correct", "cancel-correction", "check-again"]) byId(id).disabled = busy;
}

export const questionsAreOpen = () => byId("work").classList.contains("rating-open");

/** Only a narrow screen ever hides them. */
export function openQuestions(open) {
  byId("work").classList.toggle("rating-open", open);
  byId("toggle").setAttribute("aria-expanded", open);
  byId("toggle").textContent = open ? "Hide" : "Rate";
}
