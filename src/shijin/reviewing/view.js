// Draws the state. Text from the run only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);

const LETTERS = [..."asdfghjkqwertyuiopzxcbm"]; // L, N and V have other uses.

/** The key for each label. A digit never stands for a label that is another number. */
export function keysFor(labels) {
  if (labels.every((label) => /^\d$/.test(label))) return labels;
  return labels.some((label) => /^-?\d+$/.test(label)) ? LETTERS : [..."123456789", ...LETTERS];
}

export function say(state, word, values = {}) {
  return state.setup.words[state.lang][word].replace(/{(\w+)}/g, (_, name) => values[name]);
}

const own = (table, key) => (Object.hasOwn(table ?? {}, key) ? table[key] : undefined);

export const nameOf = (state, label) => own(state.setup.words[state.lang].names, label) ?? label;

export const labelIn = (answer, dimension) => own(answer.labels, dimension);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function drawText(state, role, spans, turn) {
  const words = make("div", "words");
  words.dir = "auto";
  for (const [kind, text, names] of spans) {
    words.append(kind === "plain" ? text : Object.assign(make("span", kind, text), { title: names }));
  }
  const title = state.setup.words[state.lang].roles[role] + (turn ? say(state, "turn", { turn }) : "");
  return make("section", role, make("h2", "", title), words);
}

export function drawItem(state) {
  const { item } = state;
  const rows = item.parts.map(({ role, spans, turn, original, status }) => {
    const main = drawText(state, role, spans, turn);
    if (status !== "complete") main.append(make("p", "remark", state.setup.words[state.lang].statuses[status]));
    return make("div", "part", main, ...(original ? [drawText(state, "original", original, turn)] : []));
  });
  $("item").replaceChildren(...rows);
  const marks = ["invisible", "lookalike"].filter((kind) => $("item").querySelector(`.${kind}`));
  $("item").append(make("p", "legend", ...marks.flatMap((kind) => [make("span", kind, say(state, `legend_${kind}`)), " "])));

  const { instructions, dialogue } = state.setup.rubrics[item.kind][state.lang];
  const isDialogue = item.parts.some((part) => part.turn);
  $("instructions").textContent = (isDialogue ? `${instructions}\n\n${dialogue}` : instructions).trim();
}

function drawChoice(state, dimension, label, key) {
  const meaning = state.setup.rubrics[state.item.kind][state.lang].labels[label];
  const count = own(own(state.item.votes, dimension), label);
  const votes = count ? [make("em", "", say(state, "votes", { count }))] : [];
  const hint = key && !(dimension && key === label) ? [make("kbd", "", key.toUpperCase())] : [];
  const name = key === label && !dimension ? [] : [make("b", "", nameOf(state, label))];
  const body = [...hint, ...name, " ", make("small", "", meaning)];
  const button = make("button", "choice", ...(dimension ? [...body, ...votes] : [...votes, ...body]));
  Object.assign(button.dataset, { dimension, label });
  button.setAttribute("aria-pressed", labelIn(state.item.answer, dimension) === label);
  return button;
}

function drawChoices(state) {
  const rubric = state.setup.rubrics[state.item.kind];
  const keys = keysFor(rubric.labels);
  const groups = state.item.asked.map((dimension, place) => {
    const buttons = make("div", "", ...rubric.labels.map((label, i) => drawChoice(state, dimension, label, keys[i])));
    if (!dimension) return make("fieldset", "", buttons);
    const name = state.lang === "zh" && rubric.zh.dimensions[dimension] !== rubric.en.dimensions[dimension] ? "" : dimension;
    const legend = make("legend", "", make("b", "", name), " ", rubric[state.lang].dimensions[dimension]);
    return make("fieldset", place === state.dimension ? "scale current" : "scale", legend, buttons);
  });
  $("choices").replaceChildren(...groups);
}

/** Everything but the item's text, which can be long and changes less often. */
export function draw(state) {
  const { item, queue, rater, change } = state;
  document.documentElement.lang = state.lang === "zh" ? "zh-Hans" : "en";
  document.title = $("title").textContent = say(state, state.setup.arbitration ? "arbitration" : "title");
  for (const element of document.querySelectorAll("[data-word]")) element.textContent = say(state, element.dataset.word);

  const total = queue.length;
  const done = queue.filter(([, isDone]) => isDone).length;
  $("welcome").hidden = Boolean(rater);
  $("who").hidden = $("bar").hidden = $("done").hidden = !rater;
  $("work").hidden = !item;
  $("end").hidden = !rater || Boolean(item);
  Object.assign($("who"), { textContent: rater, title: say(state, "change_name") });
  Object.assign($("bar"), { max: total || 1, value: done });
  $("done").textContent = say(state, "done", { done });
  $("place").textContent = item ? say(state, "place", { place: state.place + 1, total }) : "";
  $("summary").textContent = done < total ? say(state, "left", { left: total - done }) : say(state, "finished", { total });
  $("skipped").hidden = done === total;
  $("confirm").hidden = !change;
  if (!item) return;

  drawChoices(state);
  $("note").placeholder = say(state, "note_help");
  $("skip-word").textContent = say(state, queue[state.place][1] ? "next" : "skip");
  $("move").hidden = item.asked.length < 2;
  if (change) {
    const old = labelIn(item.answer, change.dimension);
    $("question").textContent = say(state, "confirm", { old: nameOf(state, old), new: nameOf(state, change.label) });
  }
}
