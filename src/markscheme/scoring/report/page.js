// Everything from the data enters the page as a text node, and never as markup.
"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { summary } = data;
const PAGE = 100;

const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child != null));
  return element;
};
const html = maker("1999/xhtml");
const svg = maker("2000/svg");
const mathml = maker("1998/Math/MathML");

const number = (x) => (x == null ? "–" : String(Number(x.toPrecision(3))));
const percent = (x) => (x == null ? "–" : `${(100 * x).toFixed(1)}%`);
const whole = (x) => x.toLocaleString("en");
const formula = (node) =>
  typeof node === "string" ? node : mathml(node[0], node[1], node.slice(2).map(formula));
const rich = (pieces) =>
  pieces.map((p) => (typeof p === "string" ? p : html("span", { title: p[0] }, formula(p[1]))));
const plain = (pieces) => pieces.map((p) => (typeof p === "string" ? p : p[0])).join("");

function figure(name, value, format, interval) {
  const note = interval ? `95%: ${interval.map(format).join(" to ")}` : "";
  return html("div", {}, name, html("b", {}, format(value)), html("small", {}, note));
}

function bars(title, entries, format, top) {
  const largest = top ?? Math.max(...entries.map(([, value]) => Math.abs(value ?? 0)), 1e-9);
  const rows = entries.slice(0, 24).map(([label, value]) => {
    const bar = html("i", { class: value < 0 ? "negative" : "", style: `width:${(100 * Math.abs(value ?? 0)) / largest}%` });
    const cells = [html("span", { title: label }, label || "(none)"), bar, html("span", {}, format(value))];
    return html("div", { class: "bar", "data-tone": label }, cells);
  });
  const rest = entries.length > 24 ? html("small", {}, `and ${entries.length - 24} more`) : null;
  return html("div", { class: "plot" }, html("h3", {}, title), rows, rest);
}

function histogram(counts) {
  if (counts.length <= 8) return counts.map(([value, count]) => [number(value), count]);
  const [low, width] = [counts[0][0], (counts.at(-1)[0] - counts[0][0]) / 8];
  const bins = Array.from({ length: 8 }, (_, n) => [`from ${number(low + n * width)}`, 0]);
  for (const [value, count] of counts) bins[Math.min(7, Math.floor((value - low) / width))][1] += count;
  return bins;
}

function curve([name, points]) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const low = points.reduce((least, point) => Math.min(least, point[1]), Infinity);
  const high = points.reduce((most, point) => Math.max(most, point[1]), -Infinity);
  const place = ([step, value]) => [
    56 + (254 * (step - first)) / (last - first || 1),
    100 - (90 * (value - low)) / (high - low || 1),
  ];
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const dots = points.length > 40 ? [] : points.map(place).map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 }));
  const picture = svg(
    "svg",
    { viewBox: "0 0 320 120", role: "img", "aria-label": name },
    [10, 100].map((y) => svg("line", { x1: 56, x2: 310, y1: y, y2: y })),
    svg("polyline", { points: points.map(place).join(" ") }),
    dots,
    label(50, 14, high > low ? number(high) : "", "end"),
    label(50, 104, number(low), "end"),
    label(56, 117, `step ${first}`, "start"),
    label(310, 117, String(last), "end"),
  );
  return html("div", { class: "plot" }, html("h3", {}, name), picture);
}

function scoreLine(name, score) {
  const value = score.value == null ? "abstained" : number(score.value);
  return html("div", { class: "score" }, [name, value, score.reason].map((cell) => html("span", {}, cell)));
}

function turnBlock(row, turn, k) {
  const facts = [`Turn ${k + 1}`];
  if (row.turn_rewards) facts.push(`reward ${number(row.turn_rewards[k])}`);
  if (row.advantages) facts.push(`advantage ${number(row.advantages[k])}`);
  const tools = turn.calls.map((c) => html("div", { class: "tool" }, html("b", {}, c.call), `\n${c.result}`));
  const scores = Object.entries(row.turn_scores ?? {}).filter(([, each]) => each[k]);
  return html(
    "div",
    { class: "block turn" },
    html("h3", {}, facts.join(" · ")),
    rich(turn.text),
    tools,
    turn.feedback ? html("div", { class: "tool" }, turn.feedback) : null,
    scores.map(([name, each]) => scoreLine(name, each[k])),
  );
}

function episode(row) {
  const block = (title, ...children) => html("div", { class: "block" }, html("h3", {}, title), ...children);
  const pair = (name, pieces) => (plain(pieces) ? html("div", {}, html("small", {}, `${name} `), rich(pieces)) : null);
  const scores = row.scores ?? { [row.by ?? "reward"]: { value: row.reward, reason: row.reason } };
  return [
    plain(row.prompt) && block("Prompt", rich(row.prompt)),
    ...row.turns.map((turn, k) => turnBlock(row, turn, k)),
    row.turns_left_out && block(`${row.turns_left_out} more turns are left out`),
    block(
      `Episode · reward ${number(row.reward)}${row.step == null ? "" : ` · step ${row.step}`}`,
      html("div", { class: "pairs" }, pair("answer", row.answer), pair("gold", row.gold)),
      Object.entries(scores).map(([name, score]) => scoreLine(name, score)),
    ),
  ].filter(Boolean);
}

function rowElement(row) {
  const cells = [whole(row.number), row.status, number(row.reward), rich(row.answer), rich(row.gold), row.reason];
  const spans = cells.map((cell, n) => html("span", n === 1 ? { class: "status", "data-tone": cell } : {}, cell));
  const element = html("details", {}, html("summary", { class: "line" }, spans));
  element.addEventListener("toggle", () => element.append(...episode(row)), { once: true });
  return element;
}

function searchable(row) {
  const turns = row.turns.flatMap((t) => [plain(t.text), t.feedback, ...t.calls.flatMap(Object.values)]);
  return [...[row.prompt, row.answer, row.gold].map(plain), row.reason, ...turns].join("\n").toLowerCase();
}

let matching = [];
function showMore() {
  const shown = $("rows").children.length;
  $("rows").append(...matching.slice(shown, shown + PAGE).map(rowElement));
  $("more").hidden = shown + PAGE >= matching.length;
}

function applyFilters() {
  const [words, status, step] = [$("search").value.toLowerCase(), $("status").value, $("step").value];
  matching = data.rows
    .filter((row) => (!status || row.status === status) && (!step || String(row.step) === step))
    .filter((row) => (row.text ??= searchable(row)).includes(words));
  const sampled = data.rows.length < summary.rows;
  const note = `, in a random sample of ${whole(data.rows.length)} from ${whole(summary.rows)}, even across statuses. The figures above count every row.`;
  $("count").textContent = `${whole(matching.length)} matching${sampled ? note : ""}`;
  $("rows").replaceChildren();
  showMore();
}

document.title = $("title").textContent = data.title;
$("figures").append(
  figure("Accuracy", summary.accuracy, percent, summary.accuracy_interval),
  figure("Mean reward", summary.mean_reward, number, summary.reward_interval),
  ...("majority" in summary ? [figure("Majority vote", summary.majority, percent)] : []),
  figure("Rows", summary.rows, whole),
  figure("Problems", summary.problems, whole),
  figure("Abstained", summary.abstained, whole),
);
const curves = Object.entries(data.curves);
$("scope").textContent = curves.length ? "The figures and bars pool the saved episodes of every step." : "";
const isMain = ([name]) => /^(eval\/accuracy|reward|accuracy|tool_use)$/.test(name);
const statuses = Object.entries(summary.statuses).filter(([, count]) => count);
const passRates = Object.entries(summary.pass_at_k ?? {}).map(([k, rate]) => [`k = ${k}`, rate]);
const others = html("div", { class: "others" }, curves.filter((c) => !isMain(c)).map(curve));
$("plots").append(
  ...[
    ...curves.filter(isMain).map(curve),
    statuses.length && bars("Statuses", statuses, whole),
    data.rewards.length && bars("Rewards", histogram(data.rewards), whole),
    Object.keys(data.parts).length > 1 && bars("Mean of each part", Object.entries(data.parts), number),
    passRates.length && bars("pass@k", passRates, percent, 1),
    ...Object.entries(summary.by ?? {}).map(([column, values]) =>
      bars(`Accuracy by ${column}`, Object.entries(values).map(([v, own]) => [v, own.accuracy]), percent, 1),
    ),
    curves.length && html("details", { class: "plot" }, html("summary", {}, "Every other metric"), others),
  ].filter(Boolean),
);
$("status").append(...statuses.map(([name]) => html("option", {}, name)));
const steps = new Set(data.rows.map((row) => row.step).filter((step) => step != null));
$("step").append(...Array.from(steps, (step) => html("option", { value: step }, `step ${step}`)));
$("step").hidden = steps.size < 2;
$("filters").addEventListener("input", applyFilters);
$("filters").addEventListener("submit", (event) => event.preventDefault());
$("more").addEventListener("click", showMore);
applyFilters();
