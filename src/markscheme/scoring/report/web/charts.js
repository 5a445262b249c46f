// The figures, bars and curves, which count every row whatever the list below is showing.
const STYLES = { count: whole, number, percent };
const MAIN_CURVES = ["eval/accuracy", "reward", "accuracy", "tool_use"];
const DASHES = ["none", "6 3", "2 3", "9 3 2 3"];
const COLOURS = 6;

function figure(name, value, format, interval) {
  const note = interval ? `95%: ${interval.map(format).join(" to ")}` : "";
  return html("div", {}, name, html("b", {}, format(value)), html("small", {}, note));
}

function figures(summary) {
  return div(
    "figures",
    summary.accuracy != null && figure("Accuracy", summary.accuracy, percent, summary.accuracy_interval),
    figure("Mean reward", summary.mean_reward, number, summary.reward_interval),
    "majority" in summary && figure("Majority vote", summary.majority, percent),
    figure("Rows", summary.rows, whole),
    figure("Problems", summary.problems, whole),
    figure("Abstained", summary.abstained, whole),
  );
}

const barFilters = new Map();
const isChosen = (chosen) => Object.entries(chosen).every(([name, value]) => state.has(name, value));

function chart({ title, facet, style, bars, note }, subject) {
  const format = STYLES[style];
  const ends = style === "percent" ? [0, 1] : [0, ...bars.flatMap((bar) => [bar.value ?? 0, ...(bar.interval ?? [])])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  const stretch = (kind, from, to) =>
    html("i", { class: kind, style: `left:${share(Math.min(from, to) - low)};width:${share(Math.abs(to - from))}` });

  const drawn = bars.map(({ key, value, rows, interval }) => {
    const facts = [interval?.map(format).join(" to "), rows != null && counted(rows, "row")];
    const cells = [
      span("label", key || "(none)"),
      span("track", stretch(value < 0 ? "negative" : "", 0, value ?? 0), interval && stretch("interval", ...interval)),
      html("b", {}, format(value)),
      html("small", {}, style === "count" ? percent(rows / subject.summary.rows) : facts.filter(Boolean).join(" · ")),
    ];
    if (!facet) return div("bar", cells);
    const chosen = { [facet]: key, ...(several && { source: subject.name }) };
    const choose = () => {
      const wasChosen = isChosen(chosen);
      relist(wasChosen ? Object.fromEntries(Object.keys(chosen).map((name) => [name, null])) : chosen);
      if (!wasChosen) showList();
    };
    const bar = button({ class: "bar", "data-tone": facet === "status" ? key : "" }, choose, cells);
    barFilters.set(bar, chosen);
    return bar;
  });
  const kind = bars.some((bar) => bar.interval) ? "plot broad" : "plot";
  return div(kind, html("h3", {}, title), div("bars", drawn), note && html("p", { class: "note" }, note));
}

function overview(subject) {
  const plots = div("plots", subject.charts.map((own) => chart(own, subject)));
  return div(
    "subject",
    several && html("h2", {}, subject.name),
    subject.summary.rows && figures(subject.summary),
    subject.notes.map((note) => html("p", { class: "note" }, note)),
    several && subject.charts.length ? html("details", {}, html("summary", {}, `Bars of ${subject.name}`), plots) : plots,
  );
}

const lineStyle = (n) => ({ style: `color:var(--run${n % COLOURS})`, "stroke-dasharray": DASHES[n % DASHES.length] });

function curve(name) {
  const lines = data.subjects.map((subject) => subject.curves[name] ?? []);
  const extent = (axis) =>
    lines.flat().reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]);
  const [[first, last], [low, high]] = [extent(0), extent(1)];
  const place = ([step, value]) => [
    56 + (254 * (step - first)) / (last - first || 1),
    high > low ? 100 - (90 * (value - low)) / (high - low) : 55,
  ];
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const line = (points, n) => {
    const dots = points.length > 40 ? [] : points.map(place).map(([cx, cy]) => svg("circle", { cx, cy, r: 2 }));
    return points.length && svg("g", lineStyle(n), svg("polyline", { points: points.map(place).join(" ") }), dots);
  };
  const picture = svg(
    "svg",
    { viewBox: "0 0 320 120", role: "img", "aria-label": name },
    [10, 100].map((y) => svg("line", { x1: 56, x2: 310, y1: y, y2: y })),
    lines.map(line),
    [...new Set([low, high])].map((value) => label(50, place([first, value])[1] + 4, number(value), "end")),
    label(56, 117, `step ${first}`, "start"),
    label(310, 117, String(last), "end"),
  );
  const ends = lines.map((points, n) => points.length && legendKey(n, `ends at ${number(points.at(-1)[1])}`));
  return div("plot", html("h3", {}, name), picture, div("keys", ends));
}

function legendKey(n, text) {
  const stroke = svg("svg", { viewBox: "0 0 24 8", "aria-label": data.subjects[n].name, ...lineStyle(n) }, svg("polyline", { points: "0,4 24,4" }));
  return span("key", several && stroke, text);
}

function curves() {
  const names = [...new Set(data.subjects.flatMap((subject) => Object.keys(subject.curves)))];
  const others = names.filter((name) => !MAIN_CURVES.includes(name));
  const rest = html("details", {}, html("summary", {}, "Every other metric"));
  rest.addEventListener("toggle", () => rest.append(div("plots", others.map(curve))), { once: true });
  const legend = data.subjects.map((subject, n) => Object.keys(subject.curves).length && legendKey(n, subject.name));
  const main = MAIN_CURVES.filter((name) => names.includes(name));
  return div("", several && div("keys legend", legend), div("plots", main.map(curve)), others.length && rest);
}
