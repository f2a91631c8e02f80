// Filling in each part of the page for the chosen target.
const MOST_MATCHES = 100, MOST_SPANS = 4, steps = data.future.length;
const chosenTarget = () => data.targets[element("variable").selectedIndex];
const items = (sentences) => sentences.map((text) => make("li", ...withCode(text)));
const swatch = (colour) => Object.assign(make("span"), { className: "swatch", style: `background: ${colour}` });

function table(id, header, rows) {
  const line = (tag, cells) => make("tr", ...cells.map((cell) => make(tag, ...[cell].flat())));
  say(id, ...(rows.length ? [make("table", line("th", header), ...rows.map((cells) => line("td", cells)))] : []));
}

function showTotal(target) {
  const { name, total, sum, overrides, comparison: { ahead, before, left_out } } = target;
  const change = ahead / before - 1, apart = left_out ? `, leaving out ${count(left_out)} series with gaps or masked values` : "";
  const compared = before > 0 && data.past.length >= steps ? ` That is ${percent(Math.abs(change))} ${change < 0 ? "less" : "more"} than in the last ${periods(steps).replace(/^one /, "")} of data${apart}.` : "";
  say("total", sum ? amount(sum.mean) : "None");
  say("total-text", sum ? `${name} over ${periods(steps)}, 80% likely between ${amount(sum.p10)} and ${amount(sum.p90)}.${compared}` : `No series of ${name} has a forecast.`);
  say("total-overrides", hasOverrides(target) ? `That is the models' own forecast. With the overrides, it is ${amount(overrides.total)}.` : "");
  say("total-title", `Total ${name}, by ${data.unit}`);
  const estimated = total.masked.some(Boolean) ? ["Where a value was masked, the total counts that series' usual value instead."] : [];
  say("notes", ...items([...estimated, ...data.notes]));
  totalChart(total);
}

function showTrust({ backtest, lately }) {
  const [own, naive] = [backtest?.own, backtest?.reference].map((name) => backtest?.models.find((row) => row.model === name) ?? {});
  const held = (scores) => `The 80% ranges held ${percent(scores.coverage80)} of the actuals.`;
  const error = (lately ?? own).wape ?? null;
  const tested = backtest ? `Simply repeating earlier values had ${percent(naive.wape)}.` : "";
  say("trust", error === null ? "Unknown" : `${percent(error)} error`);
  say("trust-text", !lately && !backtest ? "There was no backtest, so nothing is known about its accuracy yet."
    : error === null ? "The actuals were all zero or missing, so the error has no percentage."
    : lately ? `for one series in one ${data.unit}, in ${counted(lately.forecasts, "earlier forecast")} of the last ${periods(lately.periods).replace(/^one /, "")}. In sum that was ${leaning(lately.bias)}. ${held(lately)}`
    : `for one series in one ${data.unit}, when tried on the recent past. ${tested} ${held(own)}`);
  say("trust-backtest", ...(lately && backtest ? [quiet("span", `Tried on the recent past, the current model had ${percent(own.wape)}. ${tested}`)] : []));
  element("backtest").hidden = !backtest;
  if (!backtest) return;
  say("season", `The baseline, ${backtest.reference}, repeats the last season. A season is the stretch after which the pattern repeats: here, ${periods(data.season)}. With less history than that, it repeats the last value.`);
  table("leaderboard", ["Model", "Loss", "Error", "In 80% range", "Weight"],
    backtest.models.map((row) => [row.model, short(row.sql), percent(row.wape), percent(row.coverage80), percent(row.weight)]));
  calibrationChart(backtest);
}

function showAttention({ unusual, concerned, orders }) {
  const statuses = Object.entries(unusual.counts).map(([status, series]) => `${status.replaceAll("_", " ")} (${count(series)})`).join(", ");
  const sentences = [
    ...data.attention, statuses && `Some series were not forecast normally: ${statuses}.`,
    orders?.notes.length && "No order could be worked out for some series.", concerned && "Look at the series that are listed under the chart.",
  ].filter(Boolean);
  say("attention", ...items(sentences.length ? sentences : ["Nothing. Every check passed."]));
  const all = Object.values(unusual.counts).reduce((sum, series) => sum + series, 0), listed = unusual.rows.length;
  say("unusual-text", !all ? "None." : listed < all ? `${count(listed)} of ${count(all)}. The view series_status has them all.` : "");
  table("unusual", ["Series", "Status", "Why"], unusual.rows.map((row) => [row.title, row.status.replaceAll("_", " "), withCode(row.detail)]));
}

function showUrgent({ name, series, concerned }) {
  const urgent = series.filter((each) => each.urgent).sort((a, b) => b.stake - a.stake);
  element("urgent").hidden = !urgent.length;
  say("urgent-text", `Ranked by the ${name} at stake${urgent.length < concerned ? `: the first ${count(urgent.length)} of ${count(concerned)} series` : ""}. Choose one to see its chart.`);
  say("urgent-list", ...urgent.map((each) => {
    const button = make("button", make("span", make("b", each.title), " ", concerns(each)), make("span", amount(each.stake)));
    button.onclick = () => { showSeries(each); element("series").scrollIntoView(); };
    return make("li", button);
  }));
}

function describeMark(series, { masked, colour, meaning, spans }) {
  const one = (span) => between(times[span[0]], times[span.at(-1)]) + (masked && span.length === 1 && series.recorded[span[0]] !== null ? ` (recorded ${exact(series.recorded[span[0]])})` : "");
  const more = spans.length > MOST_SPANS ? `, and ${count(spans.length - MOST_SPANS)} earlier` : "";
  return make("li", swatch(colour), `${meaning}: ${spans.slice(-MOST_SPANS).map(one).join(", ")}${more}.`);
}

function showSeries(series, button) {
  element("matches").querySelector(".chosen")?.classList.remove("chosen");
  button?.classList.add("chosen");
  element("series").hidden = !series;
  if (!series) return;
  say("series-title", series.title);
  say("series-text", [
    series.categories && `${series.categories}.`, !series.mean && "It has no forecast.",
    series.wape !== null && `Its error in the backtest was ${percent(series.wape)}.`, concerns(series),
  ].filter(Boolean).join(" "));
  say("marks", ...describeOverrides(series), ...marksOf(series).map((mark) => describeMark(series, mark)));
  seriesChart(series);
  element("effects").hidden = !series.effects?.some((each) => each.effect.some(Boolean));
  if (element("effects").hidden) return;
  // Plotly's own legend cannot wrap a long name.
  say("effects-legend", ...series.effects.map((each, index) => make("span", swatch(PALETTE[index % PALETTE.length]), each.covariate)));
  effectsChart(series.effects);
}

function showMatches() {
  const all = chosenTarget().series, byError = element("order").value === "error", isPartial = all.length < data.series_count;
  const { found, isExact } = search(byError ? [...all].sort((a, b) => (b.wape ?? -1) - (a.wape ?? -1)) : all, element("search").value);
  const holds = `This page holds ${count(all.length)} of the ${count(data.series_count)} series`;
  say("series-scope", isPartial ? `${holds}: the largest, those that most need attention or have overrides, and the worst in the backtest.` : "");
  const buttons = found.slice(0, MOST_MATCHES).map((series) => {
    const button = make("button", make("span", series.title), quiet("span", byError ? percent(series.wape) : ""));
    button.onclick = () => showSeries(series, button);
    return button;
  });
  // The series that was meant may not be on the page, so a near match must not pass for it.
  const mayBeAbsent = isPartial && !isExact;
  const why = mayBeAbsent ? `No exact match. ${holds}, and the view \`latest_forecast\` has the rest.` : found.length ? "" : "No series matches.";
  const rest = found.length > MOST_MATCHES ? `${count(found.length - MOST_MATCHES)} more; search to find them.` : "";
  say("matches", ...(why ? [quiet("p", ...withCode(why))] : []), ...buttons, quiet("p", rest));
  why ? showSeries(null) : buttons[0].click();
}

function showLive({ live }) {
  say("live-text", live.length ? "How each date's forecast did on the actuals that came later. A bias above zero means that it was too high." : "No earlier forecast has actuals yet.");
  element("live-chart").hidden = !live.length;
  if (live.length) liveChart(live);
}

function showCovariates() {
  const largest = Math.max(...data.covariates.map((row) => row.improvement ?? 0)), isMeasured = data.covariates.some((row) => row.improvement !== null);
  const bar = ({ improvement }) => [percent(improvement), Object.assign(make("div"), { className: "bar", style: `width: ${improvement > 0 ? (100 * improvement) / largest : 0}%` })];
  say("covariates-text", ...withCode(!data.covariates.length ? "The project has none that change over time."
    : isMeasured ? `How much of the backtest's loss each one removes${data.targets.length > 1 ? ", over all targets together" : ""}, and whether screening kept it.`
    : data.explained ? "Screening's verdicts."
    : "Screening's verdicts. Run `nightcast explain` to see what each covariate does."));
  table("verdicts", ["Covariate", "Loss removed", "Kept", "Why"], data.covariates.map((row) => [row.covariate, bar(row), row.kept ? "yes" : "no", withCode(row.reason)]));
}

function showTarget() {
  for (const show of [showTotal, showTrust, showAttention, showUrgent, showMatches, showTotals, showOrders, showOverrides, showLive]) show(chosenTarget());
}

document.title = `${data.name}: forecast of ${data.as_of}`;
say("name", data.name);
say("scope", `Forecast of ${data.as_of}, for ${count(data.series_count)} series. It covers ${periods(steps)}: ${between(data.future[0], data.future.at(-1))}${data.within_days ? `, in ${clock}` : ""}.`);
say("variable", ...data.targets.map((target) => make("option", target.name)));
element("targets").hidden = data.targets.length < 2;
element("variable").onchange = showTarget;
element("search").oninput = element("order").onchange = showMatches;
element("level").onchange = element("by").onchange = () => showTotals(chosenTarget());
showTarget();
showCovariates();
