// Draws what the page shows around the questions.

import { config, say } from "./config.js";
import { scrollPageTo } from "./scrolling.js";
import { retry, Refused, send } from "./server.js";
import { focusConversation, isPair, leadToB, panes, startAtA } from "./sides.js";
import { load, store } from "./storage.js";

export { focusConversation, showSide } from "./sides.js";
export const byId = (id) => document.getElementById(id);
export const onClick = (id, action) => byId(id).addEventListener("click", action);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const CONTEXT_PIXELS = 48;

// A held Enter would press one button after another, on through every dialog and item.
addEventListener("keydown", (event) => {
  const isNewLine = event.target.matches("textarea") && !event.ctrlKey && !event.metaKey;
  if (event.key !== "Enter" || !event.repeat || isNewLine) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

export function showConversation(item) {
  const { messages, messages_b, language, direction, simulated, stage, turn } = item;
  byId("stage").textContent = stage ? say(stage.attempt === 2 ? "secondTry" : stage.use, stage) : "";
  byId("notice").hidden = true;
  byId("work").hidden = false;
  openQuestions(config.isTest);
  showHint("");
  panes.forEach((pane, index) => {
    const shown = [messages, messages_b][index].map((message) => messageElement(message, language));
    pane.querySelector(".messages").replaceChildren(...shown);
    pane.querySelector(".messages").dir = direction === "rtl" ? "rtl" : "ltr";
    pane.querySelector(".simulated").hidden = !simulated;
    pane.classList.toggle("on-a-turn", Boolean(turn));
    // They have read the earlier turns, or can scroll back to them.
    pane.scrollTop = turn > 1 ? shown.at(-2).offsetTop - CONTEXT_PIXELS : 0;
    if (!index) scrollPageTo(turn > 1 ? shown.at(-2) : document.body);
  });
  startAtA(item);
}

export function messageElement({ role, speaker, html }, language) {
  const message = element("li", { className: `message ${role}` });
  // The server's HTML has every tag in the text escaped.
  const text = element("div", { className: "prose", dir: "auto", innerHTML: html });
  if (/^[a-z]{2,3}(-\w+)*$/i.test(language)) text.lang = language;
  message.append(element("span", { className: "speaker", textContent: speaker }), text);
  return message;
}

export const whenClosed = (id) => new Promise((resolve) => byId(id).addEventListener("close", resolve, { once: true }));

/** Resolves when the rater closes it. */
export function showDialog(id) {
  byId(id).showModal();
  return whenClosed(id);
}

export function showFeedback({ marks, html, language }) {
  const margin = (score) => (score ? `${score > 0 ? "A" : "B"} +${Math.abs(score)}` : say("tie"));
  const shown = (score, labels) => (Object.hasOwn(labels, score) ? labels[score] : score === "n/a" ? say("notApplicable") : isPair && typeof score === "number" ? margin(score) : score);
  const row = ({ name, expected, given, right, labels, language: lang }) => {
    const line = element("tr", { className: right ? "near" : "far" });
    const yours = `${shown(given, labels)} · ${say(line.className)}`;
    line.append(element("th", { scope: "row", textContent: name, lang }), ...[shown(expected, labels), yours].map((textContent) => element("td", { textContent })));
    return line;
  };
  byId("marks").replaceChildren(...marks.map(row));
  Object.assign(byId("explanation"), { innerHTML: html, lang: language });
  return showDialog("feedback");
}

export function showNotice(title, text, { canCheckAgain = true } = {}) {
  const isNew = byId("notice").hidden;
  byId("work").hidden = true;
  byId("notice").hidden = false;
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  byId("stage").textContent = "";
  for (const id of ["check-again", "finish-now"]) byId(id)?.toggleAttribute("hidden", !canCheckAgain);
  if (isNew) byId("notice").focus();
}

export function showProgress({ rated, left, correctable, correcting }) {
  byId("progress-text").textContent = say(left ? "ratedAndLeft" : "rated", { rated, left });
  Object.assign(byId("progress-bar"), { hidden: left === null, max: rated + left || 1, value: rated });
  Object.assign(byId("correct"), { hidden: !correctable, textContent: say(correcting ? "finishCorrection" : "correctLast") });
}

export function showMode({ correcting }) {
  byId("correcting").hidden = !correcting;
  byId("skip").hidden = correcting;
  byId("submit").textContent = say(correcting ? "saveCorrection" : "submit");
  if (correcting) byId("correct").hidden = true;
}

export function showAnswered(count, total) {
  showHint("");
  byId("answered").textContent = say("answered", { count, total });
  byId("work").classList.toggle("complete", count === total);
}

export const showSaved = (text) => (byId("saved").textContent = text);

/** Says, beside the buttons, why a key or a tap did not do what was expected. */
export function showHint(text) {
  byId("hint").textContent = text;
}

export function showProblem(text) {
  // Setting the same text again would have a screen reader repeat it.
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
}

/** Sends a request until it gets an answer, and shows the problem meanwhile. */
export const request = (method, path, body, problem = say("offline")) =>
  retry(() => send(method, path, body), () => showProblem(problem));

/** Shows why the server refused, and throws any other error again. */
export function showRefusal(error) {
  if (!(error instanceof Refused)) throw error;
  showProblem(error.status === 401 ? say("signedOut") : error.message);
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
  byId("toggle").textContent = say(open ? "hide" : "rate");
}

/** Returns whether something is to be done before a rating is sent, and if so takes the rater there. */
export function leadToWhatIsLeft(questions) {
  if (questions.unanswered.length) {
    openQuestions(true);
    questions.highlightMissing();
    return true;
  }
  if (!leadToB()) return false;
  openQuestions(false);
  showHint(say("readB"));
  scrollPageTo(byId("hint"));
  return true;
}

function closeOnEnter(event) {
  if (event.key !== "Enter" || event.target.matches("a, button, summary, textarea")) return;
  event.preventDefault();
  // Or the page behind would take the same key as "submit".
  event.stopPropagation();
  event.currentTarget.close();
}

/** The second half of a double tap would take the focus, and press whatever the first has only just brought up. */
function ignoreSecondTap(button) {
  let beganOnIt = false;
  const ignore = (event) => {
    if (event.detail === 1) beganOnIt = event.target === button;
    if (event.detail < 2 || !beganOnIt) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) addEventListener(type, ignore, { capture: true });
}

/** Sets up the buttons and dialogs around the questions. `skip` gets the reason and the note. */
export function useControls(questions, { submit, skip }) {
  onClick("open-instructions", () => {
    byId("close-instructions").textContent = say("backToRating");
    byId("instructions").showModal();
  });
  onClick("open-help", () => showDialog("help"));
  onClick("toggle", () => {
    openQuestions(!questionsAreOpen());
    questions.reveal("instant");
  });
  onClick("skip", () => {
    byId("skip-form").reset();
    byId("skip-form").elements.note.value = questions.answer.comment;
    byId("skip-dialog").showModal();
  });
  onClick("cancel-skip", () => byId("skip-dialog").close());
  byId("skip-form").addEventListener("submit", ({ target: { elements } }) => {
    skip({ reason: elements.reason.value, comment: elements.note.value });
  });
  for (const id of ["instructions", "help", "feedback"]) byId(id).addEventListener("keydown", closeOnEnter);
  // Left on the button that opened the dialog, focus would make Enter open it again.
  for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", focusConversation);
  ignoreSecondTap(byId("submit"));
  byId("rating").addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  byId("use-keys").checked = !load("keysOff");
  byId("use-keys").addEventListener("change", ({ target }) => store("keysOff", !target.checked));
}

export const keysAreOn = () => byId("use-keys").checked && !document.querySelector("dialog[open]");
