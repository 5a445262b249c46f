// One row, opened: what was said, and how its reward adds up.
const RULES = {
  box: "in a box",
  tag: "in answer tags",
  field: "in a field",
  label: "after a label",
  phrase: "after a phrase that announces it",
  statement: "in the closing statement",
  fence: "in a code fence",
  whole: "as the whole reply",
};

const block = (kind, title, ...children) => div(`block ${kind}`, html("h3", {}, title), children);
const joined = (...facts) => facts.filter(Boolean).join(" · ");
const warning = (text) => html("p", { class: "warning" }, text);
const isBlank = (pieces) => !plain(pieces).trim();

// The facets that tell rows apart, and that no column of the list shows.
function described(row) {
  const own = row.facets.filter(([name]) => !["status", "reward", "part"].includes(name));
  return [row.name, ...own.map(([name, value]) => facetText(name, value))].filter(Boolean);
}
const facetText = (name, value) => `${name.replace(/^by\./, "")}: ${value || "(none)"}`;

function callBlock({ call, result, problem, failed }) {
  let outcome = "no result";
  if (result) outcome = failed ? "error " : "result ";
  return div(
    "tool",
    html("div", {}, html("small", {}, "call "), html("b", {}, rich(call))),
    problem && warning(`Malformed: ${problem}`),
    html("div", {}, html("small", {}, outcome), result && rich(result)),
  );
}

function turnBlocks(row, turn, k) {
  const title = joined(
    row.turns.length > 1 ? `Model, turn ${k + 1}` : "Model",
    row.turn_rewards && `reward ${number(row.turn_rewards[k])}`,
    row.advantages && `advantage ${signed(row.advantages[k])}`,
  );
  const said = block(
    "turn",
    title,
    !isBlank(turn.text) && div("said", rich(turn.text)),
    turn.written && div("tool", html("small", {}, "as written "), rich(turn.written)),
    turn.forged && warning("The model wrote something that looks like a tool's result."),
    turn.calls.map(callBlock),
    turn.stop && warning(`Cut short by ${turn.stop}.`),
  );
  return [said, turn.feedback && block("user", "User", div("said", rich(turn.feedback)))];
}

function answerBlock(row) {
  const pair = (name, pieces) => !isBlank(pieces) && html("div", {}, html("small", {}, `${name} `), rich(pieces));
  const facts = joined(
    row.rule && `found ${RULES[row.rule] ?? ""} (rule: ${row.rule})`,
    row.by && `decided by ${row.by}`,
    row.label != null && `labelled ${row.label ? "right" : "wrong"}`,
    !isBlank(row.answer) && !row.marked && "its place in the text is not known",
  );
  const pairs = [pair("answer", row.answer), pair("gold", row.gold)];
  return pairs.some(Boolean) && block("verdict", "Answer", div("pairs", pairs), html("small", {}, facts));
}

function ledgerLine(line, weighted) {
  const name = line.turn == null ? line.name : `${line.name}, turn ${line.turn + 1}`;
  const inner = Object.entries(line.parts ?? {}).map(([part, value]) => `${part} ${exact(value)}`);
  const reason = joined(line.failed && "failed", line.reason, inner.length && `made from ${inner.join(", ")}`);
  const sum = weighted ? `${exact(line.value)} × ${exact(line.weight)} =` : "";
  const paid = exact(line.value * line.weight);
  const [working, amount] = line.value == null ? ["abstained", "–"] : [sum, paid];
  return div("score", span("name", name), span("sum", working), span("paid", amount), span("why", reason));
}

function ledgerBlock(row) {
  const total = row.reward == null ? "abstained" : exact(row.reward);
  return block(
    "ledger",
    row.adds_up ? "Reward: value × weight" : "Reward",
    div(
      "scores",
      row.ledger.map((line) => ledgerLine(line, row.adds_up)),
      div("score total", span("name", "total"), span("sum"), span("paid", total), span("why", row.trouble)),
    ),
    !row.adds_up && warning("This row does not record its weights, so its parts are shown before weighting."),
  );
}

function episode(row, withPrompt) {
  const { problem } = row;
  const group = `Its problem: ${counted(problem.size, "sample")}, mean reward ${number(problem.mean)}`;
  return div(
    "episode",
    div(
      "links",
      html("a", { href: address({ row: row.id }) }, `Link to row ${row.id}`),
      problem.size > 1 && html("a", { href: address({ view: "problems", problem: problem.id }) }, group),
    ),
    withPrompt && !isBlank(row.prompt) && block("user", "Prompt", div("said", rich(row.prompt))),
    row.turns.map((turn, k) => turnBlocks(row, turn, k)),
    answerBlock(row),
    ledgerBlock(row),
  );
}

function searchable(row) {
  const calls = (turn) => turn.calls.flatMap((call) => [call.call, call.result, [call.problem]]);
  const turns = row.turns.flatMap((turn) => [turn.text, turn.written, turn.feedback, ...calls(turn)]);
  const texts = [row.prompt, row.answer, row.gold, ...turns].filter(Boolean).map(plain);
  return [...described(row), row.reason, ...row.ledger.map((line) => line.reason), ...texts].join("\n");
}
