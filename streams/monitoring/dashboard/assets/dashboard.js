// Shows each `View` of view.py as it arrives. Users' text only ever becomes text nodes.
"use strict";

const STATUS_WORDS = {
  preparing: "Preparing the models",
  "catching-up": "Catching up",
  running: "Replaying",
  ended: "The run has ended",
  stopped: "The run was stopped early",
  lost: "Connection lost: retrying",
};
const LONGEST_SILENCE = 15_000;
const RETRY_DELAY = 2_000;
// The browser often shares its cores with the replay, so charts wait this many times as long as they took to draw.
const REST_FACTOR = 50;
const LONGEST_REST = 3_000;

const byId = (id) => document.getElementById(id);
const figuresInSight = new Set();
let view, metric, nextDrawing = 0;

function showStatus(status) {
  if (byId("status").dataset.status === status) return;
  byId("status").dataset.status = status;
  byId("status").textContent = STATUS_WORDS[status];
}

function tile([title, { text, detail }]) {
  return element("div", "card", element("small", "", title), element("strong", "", text), element("small", "", detail));
}

function showLeaderboard({ headings, rows, note }) {
  const alignment = (column) => (column ? "figure" : "");
  const cell = ({ text, detail, strong, series }, column) => {
    const content = [...(series === null ? [] : [marker(series)]), text, element("small", "", detail)];
    return element("td", `${alignment(column)} ${strong ? "strong" : ""}`, ...content);
  };
  const card = byId("leaderboard");
  const head = headings.map((heading, column) => element("th", alignment(column), heading));
  card.querySelector("thead").replaceChildren(element("tr", "", ...head));
  card.querySelector("tbody").replaceChildren(...rows.map((row) => element("tr", "", ...row.map(cell))));
  card.querySelector(".note").textContent = note;
}

function showVerdict(verdict) {
  byId("verdict").hidden = !verdict;
  if (!verdict) return;
  const sentences = verdict.sentences.map((sentence) => element("p", "", sentence));
  byId("verdict").replaceChildren(element("p", "headline", verdict.headline), ...sentences);
}

function visitCard({ session, position, target, lists }) {
  const served = lists.flatMap(({ model, items, rank }, style) => [
    element("span", "", marker(style), model),
    element("span", rank ? "hit" : "muted", rank ? `hit at ${rank}` : "miss"),
    element("span", "items", ...items.map((item, at) => element("span", at + 1 === rank ? "item target" : "item", item))),
  ]);
  const click = element("span", "muted", `click ${position + 1} was `, element("span", "item target", target));
  const head = element("div", "spread", element("h3", "", `Session ${session}`), click);
  return element("div", "card visit", head, element("div", "served", ...served));
}

function showMetricButtons() {
  const names = Object.keys(view.accuracy);
  if (!names.includes(metric)) {
    metric = names[0];
    byId("metrics").replaceChildren(...names.map((name) => element("button", "", name)));
  }
  for (const button of byId("metrics").children) button.ariaPressed = button.textContent === metric;
}

function drawCharts() {
  if (!view?.leaderboard || document.hidden) return;
  const started = performance.now();
  const charts = [...view.accuracy[metric], ...view.pace];
  document.querySelectorAll("figure").forEach((figure, at) => figuresInSight.has(figure) && drawChart(figure, charts[at]));
  if (view.status === "running") nextDrawing = started + Math.min(LONGEST_REST, REST_FACTOR * (performance.now() - started));
}

function show() {
  showStatus(view.status);
  byId("subtitle").textContent = view.subtitle;
  byId("notes").replaceChildren(...view.notes.map((note) => element("li", "", note)));
  document.querySelector("main").hidden = !view.leaderboard;
  if (!view.leaderboard) return;
  byId("progress").value = view.progress;
  byId("tiles").replaceChildren(...Object.entries(view.tiles).map(tile));
  showVerdict(view.verdict);
  showLeaderboard(view.leaderboard);
  showMetricButtons();
  if (byId("hold").ariaPressed !== "true") byId("visits").replaceChildren(...view.visits.map(visitCard));
  if (view.status !== "running" || performance.now() >= nextDrawing) drawCharts();
}

function connect() {
  const events = new EventSource("events");
  const reconnect = () => {
    hangUp();
    showStatus("lost");
    setTimeout(connect, RETRY_DELAY);
  };
  const hangUp = () => {
    clearTimeout(silence);
    events.close();
  };
  let silence = setTimeout(reconnect, LONGEST_SILENCE);
  events.onerror = reconnect;
  events.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(reconnect, LONGEST_SILENCE);
    view = JSON.parse(data);
    if (view.status === "ended" || view.status === "stopped") hangUp();
    show();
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
