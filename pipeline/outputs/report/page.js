"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const BLUE = "#2563c9", PALE_BLUE = "#8fb3f0", BAND = "rgba(37, 99, 201, 0.18)", GREY = "#8a93a5", MOST_MATCHES = 100, DAY = 864e5;
const element = (id) => document.getElementById(id);
const say = (id, text) => { element(id).textContent = text; };
const make = (tag, text) => Object.assign(document.createElement(tag), { textContent: text ?? "" });
const format = (options) => (value) => (value === null || value === undefined ? "–" : value.toLocaleString("en", options));
const amount = (value) => format({ notation: Math.abs(value) < 1e6 ? "standard" : "compact", maximumSignificantDigits: 4 })(value);
const percent = format({ style: "percent", maximumFractionDigits: 1 });
const count = format({}), loss = format({ maximumSignificantDigits: 3 });
// Plotly reads some tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");
const span = data.future.length === 1 ? data.unit : `${data.future.length} ${data.unit}s`;
const timeAxis = { type: data.numbered ? "linear" : "date" };

function chart(id, traces, { xaxis, yaxis, ...layout } = {}) {
  const axis = { fixedrange: true, automargin: true, gridcolor: "#eef1f6", zerolinecolor: "#c8cfdb" };
  const usual = { margin: { t: 30, r: 8, b: 30, l: 40 }, legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" }, hovermode: "x unified" };
  const font = { family: "system-ui, sans-serif", size: 12 };
  Plotly.react(id, traces, { ...usual, font, xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis }, ...layout }, { responsive: true, displayModeBar: false });
}

function table(id, header, rows) {
  const line = (tag, cells) => { const row = make("tr"); row.append(...cells.map((cell) => make(tag, cell))); return row; };
  const whole = make("table");
  whole.append(line("th", header), ...rows.map((cells) => line("td", cells)));
  element(id).replaceChildren(...(rows.length ? [whole] : []));
}

function fan(id, series) {
  const edge = { x: data.future, mode: "lines", line: { width: 0, color: BAND } };
  const forecast = { x: data.future, y: series.p50 ?? [], name: "forecast", mode: "lines", line: { color: BLUE, width: 2 } };
  const band = [
    { ...edge, y: series.p10 ?? [], name: "low", showlegend: false },
    { ...edge, y: series.p90 ?? [], name: "80% range", fill: "tonexty", fillcolor: BAND, hovertemplate: "high : %{y}<extra></extra>" },
  ];
  // One step has no width to fill, so its range is a bar.
  const bar = series.p50 && { array: [series.p90[0] - series.p50[0]], arrayminus: [series.p50[0] - series.p10[0]], symmetric: false, color: BLUE };
  chart(id, [
    { x: data.past, y: series.actual, name: "actual", mode: "lines+markers", marker: { size: 3 }, line: { color: "#222", width: 1.3 } },
    ...(data.future.length > 1 ? [...band, forecast] : [{ ...forecast, name: "forecast, 80% range", mode: "markers", error_y: bar ?? {} }]),
  ], { xaxis: timeAxis });
}

function showTotal() {
  const total = data.totals[element("variable").selectedIndex], steps = data.future.length, before = total.actual.slice(-steps);
  const earlier = before.length === steps && !before.includes(null) ? before.reduce((sum, value) => sum + value) : 0;
  const change = total.sum.mean / earlier - 1;
  const gaps = total.with_gaps ? `, where ${count(total.with_gaps)} series had gaps` : "";
  say("total", amount(total.sum.mean));
  say("total-text", `${total.title} over ${steps === 1 ? "one " : ""}${span}, 80% likely between ${amount(total.sum.p10)} and ${amount(total.sum.p90)}.`
    + (earlier > 0 ? ` That is ${percent(Math.abs(change))} ${change < 0 ? "less" : "more"} than was recorded in the last ${span} of data${gaps}.` : ""));
  say("total-title", `Total ${total.title}, by ${data.unit}`);
  fan("total-chart", total);
}

function showTrust() {
  const backtest = data.backtest;
  element("backtest").hidden = !backtest;
  say("trust", "Unknown");
  if (!backtest) return say("trust-text", "There was no backtest, so nothing is known about its accuracy yet.");
  const [own, naive] = [backtest.own, backtest.reference].map((name) => backtest.models.find((row) => row.model === name) ?? {});
  say("trust", `${percent(own.wape)} error`);
  say("trust-text", `for one series in one ${data.unit}, when tried on the recent past. Repeating the last season had ${percent(naive.wape)}. The 80% ranges held ${percent(own.coverage80)} of the actuals.`);
  table("leaderboard", ["Model", "Loss", "Error", "In 80% range", "Weight"],
    backtest.models.map((row) => [row.model, loss(row.sql), percent(row.wape), percent(row.coverage80), percent(row.weight)]));
  chart("calibration-chart", [
    { x: [0, 1], y: [0, 1], mode: "lines", line: { color: GREY, dash: "dot" }, hoverinfo: "skip" },
    { x: backtest.levels, y: backtest.shares, name: "actuals below", line: { color: BLUE } },
  ], { showlegend: false, xaxis: { tickformat: ".0%", title: { text: "quantile" } }, yaxis: { tickformat: ".0%" } });
}

function showAttention() {
  const unusual = Object.entries(data.unusual.counts).map(([status, series]) => `${status.replaceAll("_", " ")} (${count(series)})`).join(", ");
  const items = [...data.attention, ...(unusual ? [`Some series were not forecast normally: ${unusual}.`] : [])];
  element("attention").append(...(items.length ? items : ["Nothing. Every check passed."]).map((text) => make("li", text)));
  element("notes").append(...data.notes.map((text) => make("li", text)));
  const all = Object.values(data.unusual.counts).reduce((sum, series) => sum + series, 0), listed = data.unusual.rows.length;
  say("unusual-text", !all ? "None." : listed < all ? `${count(listed)} of ${count(all)}. The view series_status has them all.` : "");
  table("unusual", ["Series", "Status", "Why"], data.unusual.rows.map((row) => [row.title, row.status.replaceAll("_", " "), row.detail]));
}

function showSeries(series, button) {
  element("matches").querySelector(".chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
  say("series-title", series.title);
  say("series-text", !series.p50 ? "It was not forecast." : series.wape === null ? "" : `Its error in the backtest was ${percent(series.wape)}.`);
  fan("series-chart", series);
  const moves = series.effects?.some((each) => each.effect.some(Boolean));
  element("effects").hidden = !moves;
  if (!moves) return;
  const bars = series.effects.map((each) => ({ type: "bar", x: data.future, y: each.effect, name: plain(each.covariate) }));
  chart("effects-chart", bars, { barmode: "relative", showlegend: true, xaxis: data.future.length > 1 ? timeAxis : { type: "category" } });
}

function showMatches() {
  const text = element("search").value.toLowerCase().trim(), words = text.split(/\s+/);
  const found = data.series.filter((series) => words.every((word) => series.title.toLowerCase().includes(word)));
  if (element("order").value === "loss") found.sort((a, b) => (b.loss ?? -1) - (a.loss ?? -1));
  const isExact = (series) => Number(words.every((word) => series.title.toLowerCase().split(/[\s,]+/).includes(word)));
  found.sort((a, b) => isExact(b) - isExact(a));
  const buttons = found.slice(0, MOST_MATCHES).map((series) => {
    const button = make("button", series.title);
    button.onclick = () => showSeries(series, button);
    return button;
  });
  const rest = found.length > MOST_MATCHES ? `${count(found.length - MOST_MATCHES)} more; search to find them.` : found.length ? "" : "No series matches.";
  element("matches").replaceChildren(...buttons, Object.assign(make("p", rest), { className: "quiet" }));
  buttons[0]?.click();
}

function showLive() {
  if (!data.live.length) return say("live-text", "No earlier forecast has actuals yet.");
  say("live-text", "The loss of each date's forecast on the actuals that came later. Lower is better.");
  const line = (key, name, style) => ({ x: data.live.map((row) => row.as_of), y: data.live.map((row) => row[key]), name, mode: "lines+markers", line: style });
  // Left to itself, Plotly puts several ticks within one day.
  const days = (Date.parse(data.live.at(-1).as_of) - Date.parse(data.live[0].as_of)) / DAY;
  chart("live-chart", [
    line("loss", "forecast", { color: BLUE }), line("promised_loss", "its backtest", { color: PALE_BLUE, dash: "dot" }), line("naive_loss", "last season", { color: GREY }),
  ], { height: 280, xaxis: { type: "date", tick0: data.live[0].as_of, dtick: DAY * Math.max(Math.ceil(days / 4), 1), tickformat: "%b %-d<br>%Y" }, yaxis: { rangemode: "tozero" } });
}

function showCovariates() {
  const measured = data.covariates.filter((row) => row.improvement !== null).reverse();
  say("covariates-text", !data.covariates.length ? "The project has none that change over time."
    : measured.length ? "How much of the backtest's loss each one removes, beside screening's verdict."
    : data.explained ? "Screening's verdicts."
    : "Screening's verdicts. Run nightcast explain to see what each covariate does.");
  table("verdicts", ["Covariate", "Kept", "Why"], data.covariates.map((row) => [row.covariate, row.kept ? "yes" : "no", row.reason]));
  element("importance-chart").hidden = !measured.length;
  if (!measured.length) return;
  chart("importance-chart", [{ type: "bar", orientation: "h", x: measured.map((row) => row.improvement), y: measured.map((row) => plain(row.covariate)), marker: { color: BLUE } }],
    { height: 70 + 28 * measured.length, hovermode: "closest", xaxis: { tickformat: ".1~%" }, yaxis: { type: "category", ticksuffix: " " } });
}

document.title = `${data.name}: forecast of ${data.as_of}`;
say("name", data.name);
say("scope", `Forecast of ${data.as_of}, for ${count(data.series_count)} series. It covers ${data.future.length > 1 ? `${data.future[0]} to ` : ""}${data.future.at(-1)}.`);
say("series-scope", data.series.length < data.series_count ? `This page holds ${count(data.series.length)} of the ${count(data.series_count)} series: the largest, and the worst in the backtest.` : "");
element("variable").append(...data.totals.map((total) => make("option", total.title)));
element("variable").hidden = data.totals.length < 2;
element("variable").onchange = showTotal;
element("search").oninput = element("order").onchange = showMatches;
for (const show of [showTotal, showTrust, showAttention, showMatches, showLive, showCovariates]) show();
