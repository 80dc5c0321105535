// Keys and clicks become steps, which run one at a time. The page moves on only once a label is stored.

import { $, draw, drawItem, keysFor, labelIn, nameOf, say } from "./view.js";

const setup = await (await fetch("setup")).json();
const state = {
  setup,
  lang: sessionStorage.getItem("lang") || setup.lang || (navigator.language.startsWith("zh") ? "zh" : "en"),
  rater: "",
  queue: [], // Each item's id, and whether it is labelled.
  place: 0,
  item: null,
  dimension: 0,
  change: null, // A label that would replace the rater's own, until they confirm it.
};
let steps = Promise.resolve();

async function call(action, body) {
  const request = { method: "POST", body: JSON.stringify({ rater: state.rater, ...body }) };
  const response = await fetch(action, request).catch(() => null);
  const result = await response?.json().catch(() => null);
  if (response?.ok && result) return result;
  throw Object.assign(new Error(result?.error ?? say(state, "unreachable")), { status: response?.status });
}

function complain(message) {
  Object.assign($("problem"), { textContent: message, hidden: !message });
}

/** A step that was meant for one item is dropped if another is showing when its turn comes. */
function step(work, { isForItem = true } = {}) {
  const meantFor = state.item?.id;
  steps = steps.then(async () => {
    if (isForItem && meantFor !== state.item?.id) return;
    try {
      complain("");
      await work();
    } catch (error) {
      $("status").textContent = "";
      complain(error.status === 409 ? say(state, "stale") : say(state, "failed", { why: error.message }));
    }
    draw(state);
    if (state.change) $("change").focus();
  });
}

const firstOpen = (item) => item.asked.findIndex((dimension) => labelIn(item.answer, dimension) === undefined);

function nextOpen(from) {
  const found = state.queue.findIndex(([, isDone], place) => place >= from && !isDone);
  return found < 0 ? state.queue.length : found;
}

/** One place past the last item is the closing summary. */
async function show(place) {
  const entry = state.queue[place];
  const item = entry ? await call("item", { item: entry[0] }) : null;
  Object.assign(state, { place, item, change: null, dimension: item ? Math.max(firstOpen(item), 0) : 0 });
  if (!item) return;
  entry[1] = firstOpen(item) < 0;
  $("note").value = item.answer.note;
  drawItem(state);
  scrollTo(0, 0);
}

async function save(labels) {
  const { item } = state;
  const note = $("note").value;
  $("status").textContent = say(state, "saving");
  try {
    const answer = { labels: { ...item.answer.labels, ...labels }, note };
    item.answer = await call("save", { item: item.id, seen: item.answer, answer });
  } catch (error) {
    if (error.status === 409) {
      const isEdited = note !== item.answer.note;
      await show(state.place);
      if (isEdited) $("note").value = [state.item.answer.note, note].join("\n").trim();
    }
    throw error;
  }
  state.queue[state.place][1] = firstOpen(item) < 0;
  const [label] = Object.values(labels);
  $("status").textContent = label ? say(state, "saved", { label: nameOf(state, label) }) : say(state, "saved_note");
}

async function saveNote() {
  // A text area turns every line end into \n.
  if (state.item && $("note").value !== state.item.answer.note.replace(/\r\n?/g, "\n")) await save({});
}

async function choose(dimension, label, isConfirmed = false) {
  const { item } = state;
  const [old, wasDone] = [labelIn(item.answer, dimension), firstOpen(item) < 0];
  state.change = old !== undefined && old !== label && !isConfirmed ? { dimension, label } : null;
  if (state.change) return;
  await (old === label ? saveNote() : save({ [dimension]: label }));
  const following = item.asked.indexOf(dimension) + 1;
  if (firstOpen(item) >= 0) state.dimension = firstOpen(item);
  else if (wasDone && following < item.asked.length) state.dimension = following;
  else await show(nextOpen(state.place + 1));
}

async function move(by) {
  await saveNote();
  const isPastEnd = state.place + by > state.queue.length;
  if (state.place + by >= 0) await show(isPastEnd ? nextOpen(0) : state.place + by);
}

async function start(name) {
  const queue = await call("progress", { rater: name });
  Object.assign(state, { rater: name, queue });
  sessionStorage.setItem("rater", name);
  document.activeElement.blur();
  await show(nextOpen(0));
}

async function askName() {
  await saveNote();
  Object.assign(state, { rater: "", queue: [], item: null, change: null });
  sessionStorage.removeItem("rater");
  $("status").textContent = "";
  draw(state);
  $("name").select();
  $("name").focus();
}

function switchLanguage() {
  state.lang = state.lang === "zh" ? "en" : "zh";
  sessionStorage.setItem("lang", state.lang);
  $("status").textContent = "";
  if (state.item) drawItem(state);
}

function stepDimension(by) {
  const count = state.item.asked.length;
  Object.assign(state, { dimension: (state.dimension + by + count) % count, change: null });
}

const always = (work) => () => step(work, { isForItem: false });
const clicks = {
  back: always(() => move(-1)),
  last: always(() => move(-1)),
  skip: always(() => move(1)),
  skipped: always(() => move(1)),
  who: always(askName),
  language: always(switchLanguage),
  marks: () => $("marks").setAttribute("aria-pressed", !$("item").classList.toggle("unmarked")),
  change: () => step(() => state.change && choose(state.change.dimension, state.change.label, true)),
  keep: () => step(() => (state.change = null)),
};
for (const [id, act] of Object.entries(clicks)) $(id).addEventListener("click", act);

function actionFor(key) {
  const { item } = state;
  const usual = { l: clicks.language, ...(state.rater && { arrowleft: clicks.back, arrowright: clicks.skip }) };
  if (!item) return usual[key];
  const { labels } = setup.rubrics[item.kind];
  const label = labels[keysFor(labels).indexOf(key)];
  if (label !== undefined) return () => step(() => choose(item.asked[state.dimension], label));
  if (item.asked.length > 1 && ["arrowup", "arrowdown"].includes(key)) {
    return () => step(() => stepDimension(key === "arrowup" ? -1 : 1));
  }
  return { ...usual, n: () => $("note").focus(), v: clicks.marks, escape: clicks.keep }[key];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target === $("name")) return;
  if (event.target === $("note")) {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    return $("note").blur();
  }
  const act = actionFor(event.key.toLowerCase());
  if (!act) return;
  event.preventDefault();
  if (!event.repeat) act(); // A key that is held down must not label items unread.
});
$("choices").addEventListener("click", (event) => {
  const chosen = event.target.closest(".choice")?.dataset;
  if (!chosen) return;
  $("note").blur();
  step(() => choose(chosen.dimension, chosen.label));
});
// Pressing a button would take the focus from the note, whose saving redraws the buttons in mid-click.
$("choices").addEventListener("mousedown", (event) => event.preventDefault());
$("note").addEventListener("blur", () => step(saveNote));
$("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  always(() => start($("name").value.trim()))();
});

$("name").maxLength = setup.longest.name;
$("note").maxLength = setup.longest.note;
const known = sessionStorage.getItem("rater") || setup.rater;
always(() => (known ? start(known) : askName()))();
