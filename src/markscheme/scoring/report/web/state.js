// The address's fragment is the only state, so a link, Back and a reload all show the same page.
// Any name in it but these is a facet, which a row must have with that value.
const SETTINGS = ["view", "sort", "search", "latex"];
const OPENED = ["row", "problem"];
const isFacet = ([name]) => !SETTINGS.includes(name) && !OPENED.includes(name);

let state = new URLSearchParams();
const filters = () => [...state].filter(isFacet);
const address = (values) => `#${new URLSearchParams(values)}`;

// A null removes its name, and a list gives it several values.
function go(changes, { replace = false } = {}) {
  const next = new URLSearchParams(state);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values ?? []].flat()) next.append(name, value);
  }
  history[replace ? "replaceState" : "pushState"](null, "", address(next));
  render();
}

// A new list starts with nothing open.
const relist = (changes, options) => go({ ...changes, row: null, problem: null }, options);

function toggle(name, id) {
  const others = state.getAll(name).filter((own) => own !== id);
  go({ [name]: state.has(name, id) ? others : [...others, id] });
}

function searchPattern(flags = "") {
  const words = state.get("search");
  return words ? new RegExp(words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), `iu${flags}`) : null;
}
