// Everything from the data enters the page as a text node, and never as markup.
"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const several = data.subjects.length > 1;

const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
};
const html = maker("1999/xhtml");
const svg = maker("2000/svg");
const mathml = maker("1998/Math/MathML");
const span = (kind, ...children) => html("span", { class: kind }, children);
const div = (kind, ...children) => html("div", { class: kind }, children);

function button(attributes, onClick, ...children) {
  const element = html("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", () => onClick(element));
  return element;
}

// What is left of a float's error, such as 1e-17, shows as 0.
const rounded = (digits) => (x) => (x == null ? "–" : String(Number(Number(x.toFixed(12)).toPrecision(digits))));
const number = rounded(3);
const exact = rounded(6);
const signed = (x) => (Number(number(x)) > 0 ? "+" : "") + number(x);
const percent = (x) => (x == null ? "–" : `${(100 * x).toFixed(1)}%`);
const whole = (x) => x.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Text comes in pieces, which text.py describes.
const tree = (node) => (typeof node === "string" ? node : mathml(node[0], node[1], node.slice(2).map(tree)));
const PIECES = {
  formula: {
    text: (n) => data.formulas[n][0],
    element: (n) => span("formula", tree(data.formulas[n][1]), span("latex", data.formulas[n][0])),
  },
  mark: {
    text: (kind, text) => text,
    element: (kind, text) => html("mark", { class: kind, title: `the ${kind}` }, text),
  },
  fold: { text: (length, pieces) => plain(pieces), element: fold },
  gone: {
    text: () => "\n",
    element: (length) => span("gone", `${counted(length, "character")} left out of this page`),
  },
};
const each = (pieces, way) => pieces.map((p) => (typeof p === "string" ? p : PIECES[p[0]][way](...p.slice(1))));
const plain = (pieces) => each(pieces, "text").join("");
const rich = (pieces) => each(pieces, "element");

function fold(length, pieces) {
  if (searchPattern()?.test(plain(pieces))) return rich(pieces);
  const unfold = (element) => {
    // From a tabindex of -1 within <details>, Chromium's Tab goes back to the row's first link.
    const text = html("span", { tabindex: 0 }, rich(pieces));
    element.replaceWith(text);
    text.focus({ preventScroll: true });
    afterDrawing();
  };
  return button({ class: "fold" }, unfold, `Show ${whole(length)} more characters`);
}

// The steps that need the text to be in the page: fitting formulas, and highlighting the search.
function afterDrawing() {
  // A formula cannot break across lines, and its source can.
  const formulas = [...document.querySelectorAll(".formula")];
  for (const formula of formulas) formula.classList.remove("wide");
  const wide = formulas.filter((formula) => formula.scrollWidth > formula.clientWidth + 2);
  for (const formula of wide) formula.classList.add("wide");
  CSS.highlights?.set("found", new Highlight(...foundRanges()));
}

function foundRanges() {
  const [pattern, ranges] = [searchPattern("g"), []];
  for (const episode of pattern ? document.querySelectorAll(".episode") : []) {
    const walker = document.createTreeWalker(episode, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && ranges.length < 2000) {
      const node = walker.currentNode;
      for (const { index, 0: found } of node.data.matchAll(pattern)) {
        const ends = { startOffset: index, endOffset: index + found.length };
        ranges.push(new StaticRange({ startContainer: node, endContainer: node, ...ends }));
      }
    }
  }
  return ranges.slice(0, 2000);
}
