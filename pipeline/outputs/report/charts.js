// Drawing charts with Plotly.
const BLUE = "#2563c9", PALE_BLUE = "#7fa3e0", BAND = "rgba(37, 99, 201, 0.18)", GREY = "#8a93a5", ORANGE = "#e08a00", GREEN = "#2e8b57", DAY = 864e5;
const PALETTE = [BLUE, ORANGE, GREEN, "#d33333", "#8e5bd0", "#9c6b4e", "#d6609a", GREY, "#a89f68", "#4f9aa8"];
const TEXT_ONLY = "%{text}<extra></extra>";
// Plotly reads some tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");

// Each chart is made anew, since an update would keep the value box of the last tap.
function chart(id, traces, { xaxis, yaxis, ...layout } = {}) {
  const axis = { fixedrange: true, automargin: true, gridcolor: "#eef1f6", zerolinecolor: "#c8cfdb" };
  const usual = { margin: { t: 30, r: 8, b: 30, l: 40 }, legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" }, hovermode: "x unified" };
  const font = { family: "system-ui, sans-serif", size: 12 };
  Plotly.purge(id);
  Plotly.newPlot(id, traces, { ...usual, font, xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis }, ...layout }, { responsive: true, displayModeBar: false });
}

// Ticks fall on the periods themselves. Left to itself, Plotly would put some between two weeks.
function timeAxis(id, shown) {
  if (data.within_days) return { type: "date", title: { text: `${data.unit}s, in ${clock}` }, hoverformat: "%a %b %-d, %Y %H:%M" };
  const stride = Math.ceil(shown.length / Math.max(element(id).clientWidth / 90, 2)), start = shown.indexOf(data.future[0]);
  const ticks = { tickvals: shown.filter((_, index) => (index - start) % stride === 0), tickangle: 0 };
  if (data.numbered) return { ...ticks, type: "linear", tickformat: "d", title: { text: `${data.unit} number` } };
  return { ...ticks, type: "date", tickformat: /month|quarter|year/.test(data.unit) ? "%b<br>%Y" : "%b %-d<br>%Y", hoverformat: "%a %b %-d, %Y" };
}

// Return each run of neighbouring positions at which the values are true.
function runs(values) {
  const found = [];
  values.forEach((value, index) => { if (value) values[index - 1] ? found.at(-1).push(index) : found.push([index]); });
  return found;
}

// The range is one outline for each run of steps with a forecast, so that it skips those without.
function forecastTraces({ mean, p10, p90 }) {
  if (!mean) return [];
  const outlines = runs(mean.map((value) => value !== null)), isOneStep = outlines.every((steps) => steps.length === 1);
  const outline = (upper, lower) => outlines.flatMap((steps) => [...steps.map((step) => upper[step]), ...steps.map((step) => lower[step]).reverse(), null]);
  const text = mean.map((value, step) => `forecast ${amount(value)}<br>80%: ${amount(p10[step])} to ${amount(p90[step])}`);
  return [
    { x: data.future, y: mean, text, name: "forecast", mode: "lines+markers", marker: { size: isOneStep ? 8 : 4 }, line: { color: BLUE, width: 2 }, hovertemplate: TEXT_ONLY },
    { x: outline(data.future, data.future), y: outline(p90, p10), name: "80% range", mode: "lines", fill: "toself", fillcolor: BAND, line: { color: BAND, width: isOneStep ? 10 : 1 }, hoverinfo: "skip" },
  ];
}

function fan(id, actual, forecast, others, layout) {
  const text = actual.map((value) => `actual ${exact(value)}`);
  const history = { x: data.past, y: actual, text, name: "actual", mode: "lines+markers", marker: { size: 3 }, line: { color: "#222", width: 1.3 }, hovertemplate: TEXT_ONLY };
  chart(id, [history, ...forecastTraces(forecast), ...others], { xaxis: timeAxis(id, times), ...layout });
}

function totalChart(total) {
  const steps = runs(total.masked).flat(), at = (values) => steps.map((step) => values[step]);
  const text = steps.map((step) => `${count(total.masked[step])} series estimated<br>recorded ${exact(total.recorded[step])}`);
  const estimates = { x: at(data.past), y: at(total.actual), text, name: "partly estimated", mode: "markers", marker: { symbol: "circle-open", size: 9, color: ORANGE }, hovertemplate: TEXT_ONLY };
  const actual = total.actual.map((value, step) => (value !== null && total.masked[step] ? Number(value.toPrecision(5)) : value));
  fan("total-chart", actual, total, steps.length ? [estimates] : []);
}

// Return each of a series' reasons for cleaning, with the runs of positions that have it.
function marksOf(series) {
  return [...new Set(series.reasons ?? [])].filter(Boolean).map((code) => {
    const { name, masked } = data.reasons[code], [colour, meaning] = REASONS[name];
    return { name: name.replaceAll("_", " "), masked, colour, meaning, spans: runs(series.reasons.map((each) => each === code)) };
  });
}

// Marks lie along the foot of the chart, since an outlier drawn to scale would flatten the rest.
function seriesChart(series) {
  const actual = series.recorded.map((value, step) => (data.reasons[series.reasons?.[step] ?? 0].masked ? null : value));
  const marks = marksOf(series).map(({ name, masked, colour, spans }) => ({
    x: spans.flat().map((step) => times[step]), y: spans.flat().map(() => 0), yaxis: "y2", name, showlegend: false, mode: "markers", marker: { symbol: "square", size: 8, color: colour },
    text: spans.flat().map((step) => (masked ? `${name}: recorded ${exact(series.recorded[step])}` : name)), hovertemplate: TEXT_ONLY,
  }));
  const earlier = (series.earlier ?? []).map(({ as_of, positions, mean }, index) => {
    const y = times.map((_, step) => mean[positions.indexOf(step)] ?? null);
    return {
      x: times, y, text: y.map((value) => `on ${as_of}: ${amount(value)}`), name: "earlier forecasts", legendgroup: "earlier", showlegend: index === 0,
      mode: "lines+markers", marker: { size: 3 }, line: { color: PALE_BLUE, width: 1.3, dash: "dot" }, hovertemplate: TEXT_ONLY,
    };
  });
  const overridden = series.final ? [{
    x: data.future, y: series.final, text: series.final.map((value) => `overridden to ${amount(value)}`), name: "overrides",
    mode: "lines+markers", marker: { symbol: "diamond", size: 8 }, line: { color: GREEN, width: 2 }, hovertemplate: TEXT_ONLY,
  }] : [];
  const foot = { yaxis: { domain: [0.07, 1] }, yaxis2: { domain: [0, 0.06], visible: false, fixedrange: true }, hoversubplots: "axis", xaxis: { ...timeAxis("series-chart", times), anchor: "y2" } };
  fan("series-chart", actual, series, [...earlier, ...overridden, ...marks], marks.length ? foot : {});
}

function effectsChart(effects) {
  const bars = effects.map((each, index) => ({ type: "bar", x: data.future, y: each.effect, name: plain(each.covariate), marker: { color: PALETTE[index % PALETTE.length] } }));
  chart("effects-chart", bars, { barmode: "relative", showlegend: false, xaxis: data.future.length > 1 ? timeAxis("effects-chart", data.future) : { type: "category" } });
}

function calibrationChart({ levels, shares }) {
  chart("calibration-chart", [
    { x: [0, 1], y: [0, 1], mode: "lines", line: { color: GREY, dash: "dot" }, hoverinfo: "skip" },
    { x: levels, y: shares, name: "actuals below", line: { color: BLUE } },
  ], { showlegend: false, xaxis: { tickformat: ".0%", title: { text: "quantile" } }, yaxis: { tickformat: ".0%" } });
}

function liveChart(dates) {
  const line = (key, name, color) => ({ x: dates.map((row) => row.as_of), y: dates.map((row) => row[key]), name, mode: "lines+markers", line: { color } });
  // Left to itself, Plotly puts several ticks within one day.
  const days = (Date.parse(dates.at(-1).as_of) - Date.parse(dates[0].as_of)) / DAY;
  const xaxis = { type: "date", tick0: dates[0].as_of, dtick: DAY * Math.max(Math.ceil(days / 4), 1), tickformat: "%b %-d<br>%Y" };
  chart("live-chart", [line("wape", "error", BLUE), line("bias", "bias", ORANGE)], { height: 280, xaxis, yaxis: { rangemode: "tozero", tickformat: ".1~%" } });
}
