// Shows each `View` of view.py as it arrives. Users' text only ever becomes text nodes.
"use strict";

const STATUS_WORDS = {
  preparing: "Preparing the models",
  "catching-up": "Catching up",
  running: "Replaying",
  live: "Live",
  quiet: "No traffic",
  faulty: "Something is wrong",
  ended: "The run has ended",
  stopped: "The run was stopped",
  failed: "The run has failed",
  lost: "Connection lost: retrying",
};
const FINAL_STATUSES = ["ended", "stopped", "failed"];
const LONG_HEADLINE = 120;
const MOST_TILES_ACROSS = 7;
const LONG_NAME = 24;
const NARROW_SCREEN = matchMedia("(max-width: 600px)");
const LONGEST_SILENCE = 15_000;
const RETRY_DELAY = 1_000;
// The browser often shares its cores with the replay, so charts wait this many times as long as they took to draw.
const REST_FACTOR = 50;
const LONGEST_REST = 3_000;

const byId = (id) => document.getElementById(id);
const figuresInSight = new Set();
const isFinal = () => FINAL_STATUSES.includes(view?.status);
let view, lastData, metric;
let nextDrawing = 0;

function showStatus(status) {
  document.title = [STATUS_WORDS[status], view?.title, "nextclick"].filter(Boolean).join(" · ");
  byId("status").dataset.status = status;
  showText("status", STATUS_WORDS[status]);
}

function tile([title, { text, detail }]) {
  return element("div", "card", element("small", "", title), element("strong", "", text), element("small", "", detail));
}

function showTable(id, { headings, rows, note }) {
  const alignment = (column) => (column ? "figure" : "");
  const cell = ({ text, detail, strong, series }, column) => {
    const content = [...(series === null ? [] : [marker(series)]), ...breakable(text), element("small", "", detail)];
    return element("td", `${alignment(column)} ${strong ? "strong" : ""}`, ...content);
  };
  const card = byId(id);
  const head = headings.map((heading, column) => element("th", alignment(column), heading));
  card.querySelector("thead").replaceChildren(element("tr", "", ...head));
  card.querySelector("tbody").replaceChildren(...rows.map((row) => element("tr", "", ...row.map(cell))));
  card.querySelector(".note").textContent = note;
}

function showVerdict(verdict) {
  byId("verdict").hidden = !verdict;
  if (!verdict) return;
  const sentences = verdict.sentences.map((sentence) => element("p", "", ...breakable(sentence)));
  const size = verdict.headline.length > LONG_HEADLINE ? "long" : "";
  byId("verdict").replaceChildren(element("p", `headline ${size}`, ...breakable(verdict.headline)), ...sentences);
}

/** A hit is shown even if it ranks below the items that were sent. */
function itemRow(items, rank, target) {
  const others = (ids) => element("span", "others", ...ids.map((id) => element("span", "item", id)));
  if (!rank) return element("span", "items", others(items));
  const hit = element("span", "item target", target);
  return element("span", "items", others(items.slice(0, rank - 1)), hit, others(items.slice(rank)));
}

function visitCard({ session, position, target, lists }) {
  const served = lists.flatMap(({ model, items, rank }, style) => [
    element("span", "model", seriesLabel(style, model)),
    element("span", rank ? "rank hit" : "rank muted", rank ? `hit at ${rank}` : "miss"),
    itemRow(items, rank, target),
  ]);
  const click = element("span", "muted", `click ${position + 1} was `, element("span", "item target", target));
  const head = element("div", "spread", element("h3", "", `Session ${session}`), click);
  const isStacked = NARROW_SCREEN.matches || lists.some(({ model }) => model.length > LONG_NAME);
  return element("div", "card visit", head, element("div", isStacked ? "served stacked" : "served", ...served));
}

function showMetricButtons() {
  const names = Object.keys(view.accuracy);
  if (!names.includes(metric)) {
    metric = view.metric;
    byId("metrics").replaceChildren(...names.map((name) => element("button", "", name)));
  }
  for (const button of byId("metrics").children) button.ariaPressed = button.textContent === metric;
}

function drawCharts() {
  if (!view?.leaderboard || document.hidden) return;
  const started = performance.now();
  const charts = [...view.accuracy[metric], ...view.pace];
  document.querySelectorAll("figure").forEach((figure, at) => figuresInSight.has(figure) && drawChart(figure, charts[at]));
  nextDrawing = started + Math.min(LONGEST_REST, REST_FACTOR * (performance.now() - started));
}

/** Left alone while it is the same, so that its text can be selected. */
function showList(id, sentences) {
  if (byId(id).textContent === sentences.join("")) return;
  byId(id).replaceChildren(...sentences.map((sentence) => element("li", "", sentence)));
}

function showText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showHeader() {
  showStatus(view.status);
  showText("title", view.title);
  showText("subtitle", view.subtitle);
  showText("command", view.command);
  showText("stage", view.stage);
  showList("alarms", view.alarms);
  showList("notes", view.notes);
  byId("progress").hidden = view.progress === null;
  byId("progress").value = view.progress ?? 0;
}

function showFigures() {
  const tiles = Object.entries(view.tiles).map(tile);
  byId("tiles").style.setProperty("--columns", tiles.length > MOST_TILES_ACROSS ? Math.ceil(tiles.length / 2) : tiles.length);
  byId("tiles").replaceChildren(...tiles);
  showVerdict(view.verdict);
  showTable("leaderboard", view.leaderboard);
  byId("outcomes").hidden = !view.outcomes.length;
  if (view.outcomes.length) showTable("outcomes", view.outcomes[0]);
  showMetricButtons();
  if (byId("hold").ariaPressed !== "true") byId("visits").replaceChildren(...view.visits.map(visitCard));
  if (isFinal() || performance.now() >= nextDrawing) drawCharts();
}

/** Another run has taken the port. What the reader chose for the last one no longer applies. */
function forgetRun() {
  metric = undefined;
  nextDrawing = 0;
  hiddenSeries.clear();
  byId("hold").ariaPressed = false;
  shownCharts.forEach((_, figure) => clearChart(figure));
}

function show(data) {
  if (data === lastData && isFinal()) return;
  const lastRun = view?.run_id;
  lastData = data;
  view = JSON.parse(data);
  if (view.run_id !== lastRun) forgetRun();
  showHeader();
  document.querySelector("main").hidden = !view.leaderboard;
  if (view.leaderboard) showFigures();
}

/** A server may push views, or send one and hang up. The page keeps asking even after the end, for the next run. */
function connect() {
  const events = new EventSource("events");
  let hasAnswered = false;
  let silence = setTimeout(reconnect, LONGEST_SILENCE, true);
  function reconnect(isLost) {
    clearTimeout(silence);
    events.close();
    if (isLost && !isFinal()) showStatus("lost");
    setTimeout(connect, RETRY_DELAY);
  }
  events.onerror = () => reconnect(!hasAnswered);
  events.onmessage = ({ data }) => {
    hasAnswered = true;
    clearTimeout(silence);
    silence = setTimeout(reconnect, LONGEST_SILENCE, true);
    show(data);
  };
}

byId("metrics").onclick = ({ target }) => {
  if (!target.matches("button")) return;
  metric = target.textContent;
  showMetricButtons();
  drawCharts();
};
byId("hold").onclick = ({ target }) => {
  target.ariaPressed = target.ariaPressed !== "true";
};
const sight = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) figuresInSight[isIntersecting ? "add" : "delete"](target);
  drawCharts();
});
document.querySelectorAll("figure").forEach((figure) => sight.observe(figure));
document.addEventListener("visibilitychange", drawCharts);
connect();
