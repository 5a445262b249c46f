// The list of rows or of problems, and its controls. `render` draws whatever the address says.
const PAGE = 100;

const problems = data.subjects.flatMap((subject, n) =>
  subject.problems.map((problem) => {
    for (const row of problem.rows) {
      row.id = several ? `${n + 1}-${row.number}` : String(row.number);
      row.place = [n, row.number];
      row.problem = problem;
      if (several) row.facets.unshift(["source", subject.name]);
      const hasPeers = problem.size > 1 && row.reward != null;
      row.advantage = row.advantages?.[0] ?? (hasPeers ? row.reward - problem.mean : null);
    }
    const rewards = problem.rows.map((row) => row.reward).filter((reward) => reward != null).sort((a, b) => a - b);
    return Object.assign(problem, { id: problem.rows[0].id, spread: rewards.length ? rewards.at(-1) - rewards[0] : null });
  }),
);
const rows = problems.flatMap((problem) => problem.rows);
rows.sort((a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1]);

// `orders` has the fields that a view can be sorted by, each with its name in the menu.
const VIEWS = {
  row: {
    orders: { reward: "reward", advantage: "advantage", length: "length" },
    heading: () => rowHeading(),
    element: (row) => rowElement(row, true),
  },
  problem: {
    orders: { mean: "mean reward", spread: "spread", size: "sample count" },
    heading: () => line("problem-line heading", "problem", "correct", "mean", "samples", "gold", "prompt"),
    element: problemElement,
  },
};
const viewName = () => (state.get("view") === "problems" ? "problem" : "row");

const line = (kind, ...cells) => div(`line ${kind}`, cells.map((cell) => span("cell", cell)));
const rowHeading = () => line("row-line heading", "row", "status", "reward", "advantage", "answer", "gold", "because");
const statusOf = (row) => html("span", { class: "status", "data-tone": row.status }, row.status);

// One line has no room for a fold's button, nor for formulas that would be clipped.
function brief(pieces) {
  const text = plain(pieces);
  return text.length > 160 ? `${text.slice(0, 160).toWellFormed()}…` : rich(pieces);
}

const bodies = new WeakMap();
function disclosure(name, id, cells, body) {
  const summary = html("summary", {}, cells);
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    toggle(name, id);
  });
  const element = html("details", { class: name, "data-id": id }, summary);
  bodies.set(element, body);
  return element;
}

function rowElement(row, withPrompt) {
  const cells = [row.id, statusOf(row), number(row.reward), signed(row.advantage), brief(row.answer), brief(row.gold), row.reason];
  const facts = described(row);
  const summary = [line("row-line", ...cells), facts.length && div("facts", facts.join(" · "))];
  return disclosure("row", row.id, summary, () => episode(row, withPrompt));
}

function problemElement(problem) {
  const [first] = problem.rows;
  const marks = problem.rows.slice(0, 32).map((row) => html("i", { "data-tone": row.status }));
  const correct = problem.marked ? `${problem.correct} of ${problem.marked}` : "–";
  const cells = [problem.id, correct, number(problem.mean), span("dots", marks), brief(first.gold), brief(first.prompt)];
  const shared = described(first).filter((fact) => problem.rows.every((row) => described(row).includes(fact)));
  const summary = [line("problem-line", ...cells), shared.length && div("facts", shared.join(" · "))];
  return disclosure("problem", problem.id, summary, () => groupBody(problem));
}

function groupBody(problem) {
  const [first] = problem.rows;
  const prompt = plain(first.prompt);
  const cut = problem.rows.length < problem.size ? ` Only the first ${whole(problem.rows.length)} are in this page.` : "";
  const how = first.advantages
    ? "Each advantage is the one that the trainer gave the first turn."
    : "Each advantage is the sample's reward less that mean.";
  return div(
    "group",
    prompt && block("user", "Prompt", div("said", rich(first.prompt))),
    html("p", { class: "note" }, `${counted(problem.size, "sample")}, mean reward ${number(problem.mean)}. ${how}${cut}`),
    rowHeading(),
    problem.rows.map((row) => rowElement(row, plain(row.prompt) !== prompt)),
  );
}

function matching() {
  const [wanted, pattern] = [filters(), searchPattern()];
  const has = (row) => wanted.every(([name, value]) => row.facets.some((own) => own[0] === name && own[1] === value));
  return rows.filter((row) => has(row) && (!pattern || pattern.test((row.text ??= searchable(row)))));
}

// Items with no value come last, whether the order rises or falls.
function sorted(items) {
  const order = state.get("sort") ?? "";
  const [name, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  if (!Object.hasOwn(VIEWS[viewName()].orders, name)) return items;
  return items.sort((a, b) => (a[name] == null) - (b[name] == null) || sign * (a[name] - b[name]));
}

let listed = { key: null, items: [], from: 0, to: 0 };

function relistItems(key) {
  const [found, view] = [matching(), viewName()];
  const items = sorted(view === "row" ? found : [...new Set(found.map((row) => row.problem))]);
  const opened = items.flatMap((item, n) => (state.has(view, item.id) ? [n] : []));
  const [first, last] = [opened[0] ?? 0, opened.at(-1) ?? 0].map((n) => n - (n % PAGE));
  listed = { key, items, from: first, to: first };
  $("heading").replaceChildren(VIEWS[view].heading());
  $("list").replaceChildren();
  while (listed.to <= last) extend(1);
  const within = view === "problem" ? `, in ${counted(items.length, "problem")}` : "";
  $("count").textContent = `${whole(found.length)} of ${counted(rows.length, "row")}${within}`;
}

// Add a page after the list or before it, and return its first element.
function extend(direction) {
  const from = direction > 0 ? listed.to : listed.from - PAGE;
  const added = listed.items.slice(from, from + PAGE).map((item) => VIEWS[viewName()].element(item));
  $("list")[direction > 0 ? "append" : "prepend"](...added);
  [listed.from, listed.to] = [Math.min(listed.from, from), Math.max(listed.to, from + PAGE)];
  $("earlier").hidden = listed.from === 0;
  $("more").hidden = listed.to >= listed.items.length;
  return added[0];
}

const drawn = (name, id) => [...$("list").querySelectorAll(`.${name}`)].find((own) => own.dataset.id === id);

function openAsAddressed() {
  for (const name of ["problem", "row"]) {
    for (const element of $("list").querySelectorAll(`.${name}`)) {
      element.open = state.has(name, element.dataset.id);
      if (element.open && element.children.length === 1) element.append(bodies.get(element)());
    }
  }
  const lacks = (name, items) => state.getAll(name).filter((id) => !items.some((item) => item.id === id));
  const [missing] = [...lacks("row", rows), ...lacks("problem", problems)];
  $("missing").textContent = missing == null ? "" : `Row ${missing} is not in this page. A larger --sample shows more rows.`;
}

function setOptions(id, first, options) {
  const all = [["", first], ...options];
  $(id).replaceChildren(...all.map(([value, text]) => html("option", { value }, text)));
  $(id).hidden = options.length < 2;
}

function showControls() {
  const orders = Object.entries(VIEWS[viewName()].orders);
  setOptions("sort", "in the file's order", orders.flatMap(([name, words]) => [[name, `lowest ${words} first`], [`-${name}`, `highest ${words} first`]]));
  for (const id of ["search", "status", "source", "step", "sort"]) $(id).value = state.get(id) ?? "";
  for (const tab of document.querySelectorAll("nav button")) tab.ariaPressed = tab.value === (state.get("view") ?? "");
  for (const [bar, chosen] of barFilters) bar.ariaPressed = isChosen(chosen);
  const chip = ([name, value]) => {
    const remove = () => {
      relist({ [name]: null });
      $("count").focus();
    };
    return button({ "aria-label": `Remove the filter ${facetText(name, value)}` }, remove, `${facetText(name, value)} ×`);
  };
  $("chips").replaceChildren(...filters().map(chip));
  $("covered").hidden = !state.get("search");
}

function render() {
  state = new URLSearchParams(location.hash.slice(1));
  const key = String(new URLSearchParams([...state].filter(([name]) => ![...OPENED, "latex"].includes(name))));
  // Opening a row leaves the list as it is, and so the focus where it was.
  if (key !== listed.key || state.getAll(viewName()).some((id) => !drawn(viewName(), id))) {
    relistItems(key);
    showControls();
  }
  document.body.classList.toggle("as-source", ($("latex").checked = state.has("latex")));
  openAsAddressed();
  afterDrawing();
}

function showList() {
  $("count").focus({ preventScroll: true });
  $("controls").scrollIntoView();
}

// Draw the page after a link, Back or a reload. Scroll to what the address has open, and return that.
function followAddress() {
  render();
  const target = OPENED.flatMap((name) => state.getAll(name).reverse().map((id) => drawn(name, id))).find(Boolean);
  target?.firstChild.focus({ preventScroll: true });
  target?.scrollIntoView();
  return target;
}

function describeCoverage() {
  const total = (name) => data.subjects.reduce((sum, subject) => sum + subject.summary[name], 0);
  const isSample = rows.length < total("rows");
  if (isSample) {
    const kind = problems.every((problem) => problem.rows.length === problem.size) ? "whole problems" : "problems";
    $("sampled").textContent =
      `This page holds a sample of ${whole(rows.length)} from ${whole(total("rows"))} rows: ${whole(problems.length)} of ` +
      `${whole(total("problems"))} ${kind}, drawn evenly across statuses. The figures and bars count every row.`;
  }
  const scope = isSample ? `only the ${counted(rows.length, "row")} in this page` : `all ${counted(rows.length, "row")}`;
  const lost = data.shortened ? ` It missed what is left out of ${counted(data.shortened, "long text")}.` : "";
  $("covered").textContent =
    `The search covered ${scope}: ids, breakdown values, prompts, replies, calls, results, answers, golds ` +
    `and reasons, with folded text, and formulas by their source.${lost}`;
}

document.title = $("title").textContent = data.subjects.map((subject) => subject.name).join(", ");
$("curves").append(curves());
$("subjects").append(...data.subjects.map(overview));
describeCoverage();
for (const name of ["status", "source", "step"]) {
  const values = new Set(rows.map((row) => row.facets.find((own) => own[0] === name)?.[1]).filter(Boolean));
  setOptions(name, `every ${name}`, [...values].map((value) => [value, name === "step" ? `step ${value}` : value]));
}
for (const id of ["status", "source", "step", "sort"]) {
  $(id).addEventListener("change", () => relist({ [id]: $(id).value || null }));
}
for (const tab of document.querySelectorAll("nav button")) {
  tab.addEventListener("click", () => relist({ view: tab.value || null, sort: null }));
}
for (const [id, direction] of [["earlier", -1], ["more", 1]]) {
  $(id).addEventListener("click", () => {
    extend(direction).firstChild.focus();
    afterDrawing();
  });
}
// One search is one step of the history, however many letters it took.
$("search").addEventListener("input", () => relist({ search: $("search").value || null }, { replace: state.has("search") }));
$("latex").addEventListener("change", () => go({ latex: $("latex").checked ? "source" : null }));
$("controls").addEventListener("submit", (event) => event.preventDefault());
$("skip").addEventListener("click", showList);
addEventListener("resize", afterDrawing);
// The browser would put the scroll back where it was before the list was drawn again.
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
if (!followAddress() && state.size) showList();
