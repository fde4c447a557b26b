// Shows one conversation after another. Where the next is here already, it shows while the rating is on its way.

import { follow, takeBehind, whyRefused } from "./behind.js";
import { config, say } from "./config.js";
import { load, store } from "./storage.js";
import { Draft, whenShown } from "./draft.js";
import { deliverFlag, hideFlagged, hideIfFlagged, offerSupport } from "./flags.js";
import { forgetHeld, heldAfter, keepHeld, lookAhead } from "./held.js";
import { useKeyboard } from "./keyboard.js";
import { showLeftovers } from "./leftovers.js";
import { flat, merge, nested } from "./merge.js";
import { Questions } from "./questions.js";
import * as screen from "./screen.js";
import { send } from "./server.js";
import { isStale } from "./unsent.js";

const HEARTBEAT_MS = Math.min(60, config.leaseSeconds / 4) * 1000;
// A second press of Submit within this time was meant for the item before.
const DOUBLE_PRESS_MS = 700;
const { byId, onClick, request } = screen;

const questions = new Questions(byId("questions"), byId("comment"), answerChanged);
const draft = new Draft({
  route: "assignments", formerName: "drafts", report: screen.showSaved, onNews, onClosed, onLeftovers, onSaved: askForNext, onRefused,
});
let current = null;
// Why a rating from an earlier visit was refused, until the step that met it ends.
let refusal = "";
let progress = {};
let isLeaving = false;
let hasAnswered = false;
let hasCorrected = false;
let busy = false;
let renewedAt = Date.now();
let retryTimer;
// When the item on the page took another's place with no wait, unless they have begun to answer it.
let wentAheadAt = -Infinity;

const offline = () => screen.showProblem(say("offline"));
const notSaved = () => screen.showProblem(say("notSaved"));

/** Runs one step at a time, so that a double tap does one thing. Each waits for a rating that is on its way. */
async function step(action) {
  if (busy) return;
  screen.showBusy((busy = true));
  clearTimeout(retryTimer);
  try {
    const setback = await takeBehind()?.setback;
    screen.showProblem((await (setback ?? action)()) ?? refusal);
  } catch (error) {
    screen.showRefusal(error);
  } finally {
    refusal = "";
    screen.showBusy((busy = false));
  }
}

function present(assignment, state, { correcting = false } = {}) {
  current = { id: assignment.id, assignment, correcting };
  isLeaving = false;
  wentAheadAt = -Infinity;
  screen.showMode(current);
  screen.showConversation(assignment);
  questions.form = assignment.form_html;
  questions.answer = draft.open(assignment.id, state, { isCorrection: correcting });
  countAnswers();
}

function showNotice(...notice) {
  current = null;
  draft.close();
  screen.showMode({ correcting: false });
  screen.showNotice(...notice);
}

function countAnswers() {
  screen.showAnswered(questions.all.length - questions.unanswered.length, questions.all.length);
}

function answerChanged(change) {
  wentAheadAt = -Infinity;
  countAnswers();
  draft.save(change);
}

function onNews(change) {
  questions.update(change);
  countAnswers();
  if (!draft.isClosed) screen.showHint(say("caughtUp"));
}

/** They may be typing, so the item stays. Whether it can be corrected depends on what else was rated since. */
function onClosed() {
  send("GET", "progress/").then(({ data }) => noteProgress(data), () => {});
}

/** Someone who only looks in holds nothing more. Turns always wait. */
function askForNext() {
  if (!current || current.correcting || current.assignment.turn || draft.isClosed) return;
  if (hasAnswered || draft.version) lookAhead(current.id);
}

function onRefused(error) {
  screen.showProblem(whyRefused(error));
  if (busy) refusal = whyRefused(error);
}

function onLeftovers(all) {
  // What they entered on the held item, before their rating came back, returns with that item.
  const leftovers = all.filter(({ id }) => !current || id !== heldAfter(current.id)?.id);
  const isCorrectable = ({ id, isClosed }) => isClosed && [progress.correctable, progress.correcting].includes(id);
  showLeftovers(leftovers, draft, (each) => isCorrectable(each) && (() => step(() => correct(each.id))));
  if (isLeaving && !leftovers.length) step(next);
}

function noteProgress(latest) {
  screen.showProgress((progress = latest));
  if (current) screen.showMode(current);
  onLeftovers(draft.leftovers);
}

async function next() {
  const { data, headers } = await request("POST", "assignments/");
  if (!data) return showNoItem(headers);
  present(data, data);
  noteProgress(data.progress);
  askForNext();
}

async function showNoItem(headers) {
  const state = headers.get("Queue-State");
  // The next page, such as the one with the code, would hide work that is not saved.
  if (state === "page" && !draft.leftovers.length) return leave();
  const { data: latest } = await request("GET", "progress/");
  isLeaving = state === "page";
  if (isLeaving) {
    showNotice(say("beforeYouGoTitle"), say("beforeYouGo"), { canCheckAgain: false });
  } else if (state !== "finished") {
    const why = state === "paused" ? "paused" : "held";
    showNotice(say(`${why}Title`), say(why));
    retryTimer = setTimeout(() => step(next), 1000 * headers.get("Retry-After"));
  } else if (latest.rated) {
    showNotice(say("finishedTitle"), say(latest.rated === 1 ? "finishedOne" : "finishedMany", latest), { canCheckAgain: false });
  } else {
    showNotice(say("nothingTitle"), say("nothing"));
  }
  noteProgress(latest);
}

function leave() {
  location.replace(config.wayBack ? config.wayBack + (hasCorrected ? "?corrected" : "") : location.href);
  // The controls stay off until the next page is here.
  return new Promise(() => {});
}

async function correct(id) {
  await draft.flush(offline);
  const [assignment, state] = await Promise.all(["", "draft/"].map((part) => request("GET", `assignments/${id}/${part}`)));
  screen.showSaved("");
  present(assignment.data, state.data, { correcting: true });
  screen.openQuestions(true);
  questions.reveal("instant");
}

/** Goes on from wherever the rater has got to, in any tab or on any device. */
async function resume() {
  await deliverFlag();
  await draft.flushDevice(offline);
  const { data: latest } = await request("GET", "progress/");
  if (latest.feedback) await screen.showFeedback(latest.feedback);
  const toCorrect = latest.correcting ?? (config.wayBack && latest.correctable);
  if (!toCorrect) return next();
  await correct(toCorrect);
  noteProgress(latest);
}

/** Hands in a rating or a skip, or cancels a correction, and goes on. Returns any problem to show. */
async function handIn(what, body, confirmation) {
  const path = `assignments/${current.id}/${what}/`;
  let feedback;
  hideIfFlagged(path, body);
  try {
    feedback = (await draft.handIn(path, body, notSaved)).data?.feedback;
  } catch (error) {
    if (error.status === 409) await offerSupport(body);
    return recover(error);
  }
  hasAnswered = true;
  hasCorrected = Boolean(config.wayBack && body.replace);
  screen.showSaved(confirmation);
  // Before the next item, so that none is held and no time runs while they read.
  if (feedback) await screen.showFeedback(feedback);
  await offerSupport(body);
  await next();
}

/** Shows the held item at once, and hands in the rating behind it. Returns whether it could. */
function goAhead(rating) {
  const [{ assignment }, held] = [current, heldAfter(current.id)];
  const answered = held && !rating.replace && draft.handInBehind(rating, held.id, notSaved);
  if (!answered) return false;
  hasAnswered = true;
  present(held, held);
  wentAheadAt = performance.now();
  screen.showSaved(say("savingBehind"));
  const setback = answered.then(({ data, error, unsent }) => {
    if (error) return () => goBack(assignment, rating, unsent, error);
    screen.showSaved(say("ratingSaved"));
    screen.showProblem("");
    if (!data.next) return replaceHeld;
    keepHeld(held.id, data.next.next);
    noteProgress(data.next.progress);
  });
  follow(assignment.id, setback, step);
  return true;
}

/** The rating is stored, but the item on the page is not theirs. */
async function replaceHeld() {
  showNotice(say("ratingSaved"), say("gone"), { canCheckAgain: false });
  await next();
  return say("gone");
}

/** Puts a refused rating back on the page, as if they had waited for the answer. */
function goBack(assignment, rating, unsent, error) {
  present(assignment, unsent.state);
  const { news } = merge({ base: flat(rating), change: {} }, flat(draft.answer));
  questions.update(nested(news));
  screen.showSaved("");
  screen.openQuestions(true);
  return recover(Object.assign(error, { message: whyRefused(error) }));
}

/** The item may never become theirs, so its flag goes by the assignment that it follows. */
async function flagHeld({ id, setback }, body) {
  draft.discard();
  forgetHeld();
  hideFlagged(`assignments/${id}/next/flag/`, { comment: body.comment });
  const action = await setback;
  await deliverFlag();
  await offerSupport(body);
  return (action ?? next)();
}

function skip(body) {
  const behind = !busy && body.reason === "distressing" && takeBehind();
  step(() => (behind ? flagHeld(behind, body) : handIn("skip", body, say("skipped"))));
}

async function recover(error) {
  // The rubric was edited while they had the item, so their answers are to questions that are gone.
  if (error.status === 404) return showNotice(say("changedTitle"), say("changed"));
  if (error.status !== 409) throw error;
  if (!isStale(error)) return moveOn(error.message);
  if (draft.isClosed) return moveOn();
  screen.openQuestions(true);
  screen.showHint("");
  // Before the scroll, since the message takes room from the questions.
  screen.showProblem(error.message);
  questions.revealUpdate();
  return error.message;
}

/** It is answered already, so there is nothing to stay for. What differs here is shown as a leftover. */
async function moveOn(why = say("finishedElsewhere")) {
  await draft.flush(offline);
  await (config.wayBack ? next() : resume());
  screen.showSaved("");
  return why;
}

function submit() {
  if (performance.now() - wentAheadAt < DOUBLE_PRESS_MS) return screen.focusConversation();
  if (draft.isClosed) return step(moveOn);
  if (busy || screen.leadToWhatIsLeft(questions)) return;
  const rating = { ...questions.answer, replace: current.correcting };
  step(() => (goAhead(rating) ? "" : handIn("rating", rating, say(current.correcting ? "correctionSaved" : "ratingSaved"))));
}

/** Reading is activity too, so scrolling keeps the lease. */
function renewLease() {
  if (!current || current.correcting || Date.now() - Math.max(renewedAt, draft.sentAt) < HEARTBEAT_MS) return;
  renewedAt = Date.now();
  // Nothing is lost if this fails: work is accepted after the lease has run out.
  send("PUT", `assignments/${current.id}/lease/`).catch(() => {});
}

async function catchUp() {
  // They may have flagged it in another tab.
  forgetHeld();
  if (busy || !current) return;
  await draft.refresh();
  askForNext();
  if (draft.isClosed && draft.isSaved && !document.querySelector("dialog[open]")) step(moveOn);
}

// An earlier release kept a correction on the device alone.
const former = load("correction");
if (former && draft.addFormer(former.id, former.answer, { isCorrection: true })) store("correction", null);

whenShown(catchUp);
onClick("check-again", () => step(next));
onClick("correct", () => step(() => correct(progress.correcting ?? progress.correctable)));
onClick("cancel-correction", () => step(() => handIn("cancel-correction", {}, "")));
screen.useControls(questions, { submit, skip });
for (const activity of ["scroll", "pointerdown", "pointermove", "keydown"]) {
  document.addEventListener(activity, renewLease, { capture: true, passive: true });
}

useKeyboard(questions, {
  isReady: () => current && !busy && screen.keysAreOn(),
  submit,
  switchSide: () => screen.showSide(),
});

if (config.started) {
  step(resume);
} else {
  // No item is held while they read.
  screen.showDialog("instructions").then(() => step(resume));
}
