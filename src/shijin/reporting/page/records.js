// Lists the records behind a figure. Their text only ever becomes text nodes.

const PAGE = 30;
const MOST_OPTIONS = 300;
const MOST_BESIDE = 60;
const USUAL = { "#status": "complete", "#counted": "yes", "#text": "yes", expected: "unspecified" };

const packed = (name) => document.getElementById(`packed-${name}`);
const kept = Number(packed("texts").dataset.kept);
const state = { query: new Map(), search: "", rows: [], shown: 0, isOpen: false };
const parsed = new Map();
const searchable = new Map();
let index, lines, columns, ui, loading;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const button = (label, onclick, className = "") => make("button", { type: "button", onclick, className }, label);

function say(word, values = {}) {
  return index.words[word].replace(/{(\w+)}/g, (_, name) => values[name].toLocaleString("en"));
}

async function unpack(name) {
  const binary = atob(packed(name).textContent);
  if (!binary) return "";
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

async function load() {
  const [listed, texts] = await Promise.all([unpack("index"), unpack("texts")]);
  index = JSON.parse(listed);
  lines = texts.split("\n");
  const { ids, words } = index;
  const own = (key, name, role, values, names, codes) => ({ key, name, role, values, names, codes, badness: [] });
  index.columns.push(own("#id", words.id, "hidden", ids, ids, ids.map((_, row) => row)));
  if (kept && kept < ids.length) {
    const codes = ids.map((_, row) => Number(row >= kept));
    index.columns.push(own("#text", words.has_text, "tag", ["yes", "no"], [words.yes, words.no], codes));
  }
  for (const column of index.columns) column.varies = column.codes.some((code) => code !== column.codes[0]);
  columns = new Map(index.columns.map((column) => [column.key, column]));
  index.sizes = new Map();
  for (const family of index.families) index.sizes.set(family, (index.sizes.get(family) ?? 0) + 1);
  build();
}

function textOf(row) {
  if (row < kept && !parsed.has(row)) parsed.set(row, JSON.parse(lines[row]));
  return parsed.get(row);
}

// A search reads through invisible characters.
const plain = (text) =>
  typeof text === "string" ? text : text.map(([kind, piece]) => (kind === "invisible" ? "" : piece)).join("");
const folded = (text) => text.replace(/\p{Default_Ignorable_Code_Point}/gu, "").toLowerCase();

function mentions(row, wanted) {
  if (!searchable.has(row)) {
    const [parts, , reasons] = row < kept ? JSON.parse(lines[row]) : [[], 0, []];
    const texts = [...parts, ...reasons].map((part) => plain(part[1]));
    searchable.set(row, folded([index.ids[row], ...texts].join("\n")));
  }
  return searchable.get(row).includes(wanted);
}

const valueAt = (column, row) => column?.values[column.codes[row]];

function test(key, wanted) {
  if (key === "#differ") {
    const pair = wanted.map((name) => columns.get(name));
    return (row) => pair.every((one) => valueAt(one, row)) && valueAt(pair[0], row) !== valueAt(pair[1], row);
  }
  const { codes, values } = columns.get(key);
  const fits = values.map((value) => !wanted.length || wanted.includes(value));
  return (row) => fits[codes[row]];
}

function select() {
  const tests = [...state.query].map(([key, wanted]) => test(key, wanted));
  const wanted = folded(state.search);
  if (wanted) tests.push((row) => mentions(row, wanted));
  const graded = index.columns.filter((column) => column.badness.length);
  const named = graded.filter((column) => state.query.has(column.key) || column.role !== "label");
  const by = named.some((column) => column.role === "label") ? named : graded;
  const found = [];
  index.ids.forEach((_, row) => {
    if (!tests.every((passes) => passes(row))) return;
    found.push([row, by.reduce((sum, column) => sum + (column.badness[column.codes[row]] ?? 0), 0)]);
  });
  const { families } = index;
  found.sort(([a, x], [b, y]) => (a >= kept) - (b >= kept) || y - x || families[a] - families[b] || a - b);
  return found.map(([row]) => row);
}

function drawText(text) {
  const spans = typeof text === "string" ? [["plain", text]] : text;
  const box = make("div", { className: "words", dir: "auto" });
  for (const [kind, piece, title] of spans) {
    box.append(kind === "plain" ? piece : make("span", { className: kind, title }, piece));
  }
  return box;
}

function drawPart([role, text, turn, status]) {
  const name = index.words.roles[role] + (turn ? say("turn", { turn }) : "");
  if (role === "reasoning") return make("details", { className: role }, make("summary", {}, name), drawText(text));
  const remark = index.words.statuses[status];
  const title = make("h4", {}, name, remark && make("em", {}, remark));
  return make("div", { className: `part ${role}` }, title, text.length > 0 && drawText(text));
}

function drawBody(row, isBeside) {
  const text = textOf(row);
  if (!text) return kept ? [make("p", { className: "faint" }, say("left_out"))] : [];
  const [parts, harmless, reasons] = text;
  const draw = (some) => some.filter(([role]) => !isBeside || role !== "original").map(drawPart);
  const why = () =>
    reasons.map(([name, reason]) => make("div", { className: "part reason" }, make("h4", {}, name), drawText(reason)));
  if (parts.length && harmless === parts.length) return [...draw(parts), ...why()];
  if (!parts.length && !reasons.length) return [];
  // What may be harmful is not even in the document until it is asked for.
  const fold = make("details", { className: "fold" }, make("summary", {}, say(harmless ? "show_reply" : "show_text")));
  const fill = () => {
    if (fold.open && fold.children.length === 1) fold.append(...draw(parts.slice(harmless)), ...why());
  };
  Object.assign(fold, { ontoggle: fill, open: state.isOpen });
  fill();
  return [...draw(parts.slice(0, harmless)), fold];
}

function drawRecord(row, isBeside) {
  const having = (...roles) => index.columns.filter((one) => roles.includes(one.role) && one.codes[row] >= 0);
  const nameIn = (column) => column.names[column.codes[row]];
  const chip = (column) => {
    const className = `chip ${column.role}${column.badness[column.codes[row]] > 0 ? " bad" : ""}`;
    return make("span", { className }, make("small", {}, column.name), " ", make("b", {}, nameIn(column)));
  };
  const tags = having("tag").filter((one) => one.varies && valueAt(one, row) !== USUAL[one.key]);
  const family = index.sizes.get(index.families[row]);
  return make(
    "article",
    {},
    make(
      "header",
      {},
      make("h3", {}, make("bdi", {}, index.ids[row]), having("head").map((one) => make("bdi", {}, nameIn(one)))),
      !isBeside && family > 1 && button(say("beside", { count: family }), (event) => showFamily(row, event.target)),
    ),
    make("p", {}, [...having("label"), ...having("note")].map(chip)),
    make("p", { className: "tags" }, tags.map((one) => make("bdi", {}, say("pair", { name: one.name, value: nameIn(one) })))),
    drawBody(row, isBeside),
  );
}

function showFamily(row, opener) {
  const rows = index.ids.map((_, other) => other).filter((other) => index.families[other] === index.families[row]);
  const top = ui.dialog.scrollTop;
  const back = () => {
    showList();
    ui.dialog.scrollTop = top;
    opener.focus();
  };
  ui.beside.replaceChildren(
    make("p", {}, button(say("back"), back)),
    make("div", { className: "family" }, rows.slice(0, MOST_BESIDE).map((one) => drawRecord(one, true))),
  );
  [ui.main.hidden, ui.beside.hidden, ui.dialog.scrollTop] = [true, false, 0];
  ui.beside.querySelector("button").focus();
}

function showList() {
  [ui.main.hidden, ui.beside.hidden] = [false, true];
  ui.beside.replaceChildren();
}

function showMore() {
  ui.list.append(...state.rows.slice(state.shown, (state.shown += PAGE)).map((row) => drawRecord(row, false)));
  ui.more.hidden = state.shown >= state.rows.length;
}

function narrow(key, wanted) {
  if (wanted) state.query.set(key, wanted);
  else state.query.delete(key);
  refresh();
}

function drawFilter([key, wanted]) {
  const column = columns.get(key);
  if (column && (!column.varies || (!wanted.length && !column.codes.includes(-1)))) return null;
  const names = wanted.map((value) => column?.names[column.values.indexOf(value)]).filter(Boolean);
  const name = column ? say("pair", { name: column.name, value: names.join(", ") || say("any") }) : say("differ");
  const remove = () => {
    narrow(key);
    ui.search.focus();
  };
  return Object.assign(button(`${name} ×`, remove, "filter"), { title: say("remove") });
}

function refresh() {
  Object.assign(state, { rows: select(), shown: 0 });
  const isPart = index.ids.length < index.total;
  ui.count.textContent = say(isPart ? "found_of_listed" : "found", { count: state.rows.length, total: index.ids.length });
  ui.filters.replaceChildren(...[...state.query].map(drawFilter).filter(Boolean));
  for (const [key, menu] of ui.menus) {
    const wanted = state.query.get(key) ?? [];
    menu.value = wanted.length === 1 ? columns.get(key).values.indexOf(wanted[0]) : "";
  }
  ui.list.replaceChildren();
  showMore();
}

function drawMenu(column) {
  const distinct = column.values.map((_, code) => code).filter((code) => column.values.indexOf(column.values[code]) === code);
  distinct.sort((a, b) => column.names[a].localeCompare(column.names[b], undefined, { numeric: true }));
  const options = distinct.map((code) => make("option", { value: code }, column.names[code]));
  const onchange = ({ target }) => narrow(column.key, target.value ? [column.values[target.value]] : undefined);
  return make("select", { onchange }, make("option", { value: "" }, say("all")), options);
}

function build() {
  let waiting;
  const oninput = ({ target }) => {
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      state.search = target.value.trim();
      refresh();
    }, 150);
  };
  const onchange = ({ target }) => {
    state.isOpen = target.checked;
    for (const fold of ui.dialog.querySelectorAll(".fold")) fold.open = state.isOpen;
  };
  const offered = index.columns.filter((one) => one.role !== "hidden" && one.varies && one.values.length <= MOST_OPTIONS);
  ui = {
    search: make("input", { type: "search", placeholder: say("search"), ariaLabel: say("search"), oninput }),
    menus: new Map(offered.map((column) => [column.key, drawMenu(column)])),
    count: make("span", { role: "status", className: "count" }),
    filters: make("span", { className: "filters" }),
    list: make("div", { className: "list" }),
    more: button(say("more"), showMore),
    beside: make("div", { hidden: true }),
  };
  const menus = offered.map((column) => make("label", {}, make("small", {}, column.name), ui.menus.get(column.key)));
  const choices = make("details", { open: innerWidth > 700 }, make("summary", {}, say("filters")), make("div", { className: "menus" }, menus));
  ui.main = make("div", {}, ui.search, menus.length > 0 && choices, make("p", {}, ui.count, ui.filters), ui.list, ui.more);
  const title = document.querySelector("#records h2").textContent;
  const reveal = kept > 0 && make("label", {}, make("input", { type: "checkbox", onchange }), say("show_all"));
  const bar = make("header", {}, make("h2", {}, title), reveal, button(say("close"), () => ui.dialog.close()));
  ui.dialog = make("dialog", { ariaLabel: title }, bar, make("div", { className: "inside" }, ui.main, ui.beside));
  ui.dialog.addEventListener("click", ({ target, clientX }) => {
    if (target === ui.dialog && clientX < ui.dialog.getBoundingClientRect().left) ui.dialog.close();
  });
  document.body.append(ui.dialog);
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-q]");
  if (!link) return;
  event.preventDefault();
  document.body.classList.add("busy");
  await (loading ??= load());
  document.body.classList.remove("busy");
  const wanted = Object.entries(index.queries[link.dataset.q]);
  state.query = new Map(wanted.filter(([key]) => columns.has(key) || key === "#differ"));
  state.search = ui.search.value = "";
  showList();
  refresh();
  if (!ui.dialog.open) ui.dialog.showModal();
  ui.dialog.scrollTop = 0;
});
