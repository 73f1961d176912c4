// Draws the `Chart` of blocks.py with Plotly, in the colours of page.css.
"use strict";

const SYMBOLS = [
  "circle", "square", "triangle-up", "diamond", "triangle-down", "triangle-right", "triangle-left", "hourglass",
  "star", "cross", "x", "bowtie",
];
const COLOURS = 12;
const DASHES = ["solid", "dash", "dot"];
const HATCHINGS = ["", "/", "."];
const STYLES_PER_DASH = 8; // the colour-blind can tell only so many of the colours apart
const AXIS_TYPES = { linear: "linear", log: "log", time: "date", category: "category" };
const MOST_MARKERS = 12;
const DARK_THEME = matchMedia("(prefers-color-scheme: dark)");
const shownCharts = new Map();
const hiddenSeries = new Set();

/** Children that are strings become text, never markup. */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** A model's name may be long and have no space. This lets it break after its commas, and not within a word. */
function breakable(text) {
  return text.split(/(?<=[,:])(?=[a-z])/i).flatMap((part, at) => (at ? [element("wbr", ""), part] : [part]));
}

function seriesLabel(style, name) {
  return element("span", "series", marker(style), element("span", "", ...breakable(name)));
}

/** The shapes shift each time that the colours start again, so 144 series all look different. */
function looksOf(style) {
  return {
    hue: style % COLOURS,
    shape: (style + Math.floor(style / COLOURS)) % SYMBOLS.length,
    texture: Math.floor(style / STYLES_PER_DASH) % DASHES.length,
  };
}

function marker(style) {
  const { hue, shape } = looksOf(style);
  const node = element("i", `marker ${SYMBOLS[shape]}`);
  node.style.background = `var(--s${hue})`;
  return node;
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Plotly reads a few HTML tags in its labels. */
function literal(value) {
  return typeof value === "string" ? value.replaceAll("&", "&amp;").replaceAll("<", "&lt;") : value;
}

function plotlyTrace(chart, series, index) {
  const { hue, shape, texture } = looksOf(series.style ?? index);
  const color = colour(`s${hue}`);
  const distances = (ends) => ends.map((end, at) => (end === null ? null : Math.abs(end - series.y[at])));
  const trace = {
    name: literal(series.name),
    x: series.x.map((x) => (chart.x.scale === "time" ? new Date(x).toISOString() : literal(x))),
    y: series.y,
    visible: !hiddenSeries.has(series.name),
  };
  if (series.low?.length) {
    const bar = { color: chart.kind === "bars" ? colour("text") : color, thickness: 1, width: 2 };
    trace.error_y = { ...bar, symmetric: false, array: distances(series.high), arrayminus: distances(series.low) };
  }
  if (chart.kind === "bars") {
    const pattern = { shape: HATCHINGS[texture], bgcolor: color, fgcolor: colour("card"), size: 5, solidity: 0.25 };
    return { ...trace, type: "bar", marker: { color, pattern } };
  }
  const isLine = chart.kind !== "points";
  const isCrowded = isLine && series.x.length > MOST_MARKERS;
  const point = { color, symbol: SYMBOLS[shape], size: isLine ? 7 : 12, maxdisplayed: isCrowded ? 6 : 0 };
  if (series.chosen != null) {
    const pick = (chosen, other) => series.x.map((_, at) => (at === series.chosen ? chosen : other));
    Object.assign(point, { size: pick(15, point.size), line: { color: colour("text"), width: pick(1.5, 0) } });
    Object.assign(point, { opacity: 1, maxdisplayed: 0 });
  }
  return {
    ...trace,
    mode: isLine ? "lines+markers" : "markers",
    line: { color, width: 2, dash: DASHES[texture], shape: chart.kind === "steps" ? "vh" : "linear" },
    marker: point,
    connectgaps: chart.x.scale === "category",
    cliponaxis: false,
  };
}

/** Plotly would label every digit of a decade, and the labels would collide. */
function logTicks(values) {
  const positive = values.filter((value) => value > 0);
  const spread = Math.max(...positive) / Math.min(...positive);
  return spread > 200 ? 1 : spread > 4 ? "D2" : undefined;
}

function plotlyAxis(axis, values) {
  return {
    visible: values.length > 0,
    title: { text: literal(axis.title), standoff: 8 },
    type: AXIS_TYPES[axis.scale ?? "linear"],
    hoverformat: axis.format,
    tickformat: axis.format?.replace(/~?([a-z%])$/, "~$1"),
    rangemode: axis.from_zero ? "tozero" : "normal",
    dtick: axis.scale === "log" ? logTicks(values) : undefined,
    minorloglabels: "complete",
    gridcolor: colour("line"),
    zerolinecolor: colour("line"),
    tickangle: axis.scale === "category" ? "auto" : 0,
    ticklabelstandoff: 4,
    automargin: true,
    fixedrange: true, // so that a finger scrolls the page
  };
}

function plotlyLayout(chart) {
  const limit = { type: "line", xref: "paper", x0: 0, x1: 1, y0: chart.limit, y1: chart.limit };
  return {
    xaxis: { ...plotlyAxis(chart.x, chart.series.flatMap(({ x }) => x)), showgrid: chart.kind === "points" },
    yaxis: plotlyAxis(chart.y, chart.series.flatMap(({ y }) => y)),
    shapes: chart.limit == null ? [] : [{ ...limit, line: { color: colour("muted"), dash: "dash", width: 1 } }],
    margin: { l: 44, r: 14, t: 12, b: 36 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    hovermode: chart.kind === "points" ? "closest" : "x unified",
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("text") }, namelength: -1 },
    bargap: 0.3,
    bargroupgap: 0.12,
    showlegend: false,
  };
}

/** A click hides the series in every chart, so that the axes fit the others. */
function legendEntry({ name, style }, index) {
  const entry = element("button", "", seriesLabel(style ?? index, name));
  entry.title = "Hide or show";
  entry.onclick = () => {
    hiddenSeries.delete(name) || hiddenSeries.add(name);
    redrawCharts();
  };
  return entry;
}

/** Entries are replaced only when the series change, so that they keep the focus and lose no click. */
function updateLegend(legend, series) {
  const key = JSON.stringify(series.map(({ name, style }) => [name, style]));
  if (legend.dataset.key !== key) legend.replaceChildren(...series.map(legendEntry));
  legend.dataset.key = key;
  series.forEach(({ name }, index) => (legend.children[index].ariaPressed = !hiddenSeries.has(name)));
}

/** Paper is white whatever the screen's theme. And with a view box, a drawing made for the screen shrinks to fit. */
function prepareForPaper() {
  document.documentElement.classList.add("printing");
  if (DARK_THEME.matches) redrawCharts();
  for (const svg of document.querySelectorAll(".plot .main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
}

function returnToScreen() {
  document.documentElement.classList.remove("printing");
  for (const svg of document.querySelectorAll(".plot .main-svg")) svg.removeAttribute("viewBox");
  if (DARK_THEME.matches) redrawCharts();
}

function redrawCharts() {
  shownCharts.forEach((chart, figure) => drawChart(figure, chart));
}

function clearChart(figure) {
  Plotly.purge(figure.querySelector(".plot"));
  figure.replaceChildren();
  shownCharts.delete(figure);
}

/** Fills a <figure>, or updates it in place. */
function drawChart(figure, chart) {
  if (!shownCharts.has(figure)) {
    figure.append(element("h3", ""), element("div", "legend"), element("div", "plot"), element("p", "note"));
  }
  shownCharts.set(figure, chart);
  const [title, legend, plot, note] = figure.children;
  title.textContent = chart.title;
  note.textContent = chart.note ?? "";
  updateLegend(legend, chart.series);
  const traces = chart.series.map((series, index) => plotlyTrace(chart, series, index));
  return Plotly.react(plot, traces, plotlyLayout(chart), { displayModeBar: false, responsive: true });
}

DARK_THEME.addEventListener("change", redrawCharts);
addEventListener("beforeprint", prepareForPaper);
addEventListener("afterprint", returnToScreen);
for (const { firstChild: text } of document.querySelectorAll("th, td:not(.figure), .callout p, dd")) {
  if (text instanceof Text) text.replaceWith(...breakable(text.data));
}
for (const cell of document.querySelectorAll("[data-series]")) cell.prepend(marker(Number(cell.dataset.series)));
for (const figure of document.querySelectorAll("figure[data-chart]")) {
  drawChart(figure, JSON.parse(figure.dataset.chart));
}
