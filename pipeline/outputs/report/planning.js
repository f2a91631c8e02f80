// The parts of the page for acting on the forecast: totals, orders and overrides.
const hasOverrides = ({ overrides }) => Boolean(overrides?.rows.length);

// Offer each choice under its label, and return the one that is chosen. It stays if it is still among them.
function offer(id, choices, label) {
  const before = element(id).value, distinct = [...new Set(choices)];
  say(id, ...distinct.map((choice) => Object.assign(make("option", label(choice)), { selected: label(choice) === before })));
  return distinct[element(id).selectedIndex];
}

function showTotals(target) {
  element("totals-browser").hidden = !target.totals.length;
  if (!target.totals.length) return say("totals-text", ...withCode("Set `totals` and `rollups` in the project file to see sums by group, and by week or month."));
  const level = offer("level", target.totals.map((each) => each.level), (name) => (name === "all" ? "All series" : `By ${name}`));
  const atLevel = target.totals.filter((each) => each.level === level);
  const { view, by, periods: columns, groups, group_count } = offer("by", atLevel, (each) => (each.by ? `By ${each.by}` : "Whole forecast"));
  const isRollup = view === "period_totals";
  say("totals-text", ...withCode([
    `Each cell has the forecast of ${target.name}, and under it the 80% range. Ranges do not add up, since errors partly cancel.`,
    isRollup && `A column is named by the start of its ${by}. The one under way includes its actuals so far, as they were delivered.`,
    hasOverrides(target) && (isRollup ? "These figures include the overrides." : "These figures are without the overrides."),
    groups.length < group_count && `These are the ${count(groups.length)} largest of ${count(group_count)}, and the view \`${view}\` has the rest.`,
  ].filter(Boolean).join(" ")));
  const heading = ({ start, complete }) => (by ? [when(start), quiet("div", complete ? "" : `only part of the ${by}`)] : between(data.future[0], data.future.at(-1)));
  const figures = ({ mean, p10, p90, actual }) => [amount(mean), quiet("div", `${amount(p10)} to ${amount(p90)}`), quiet("div", actual ? `actual so far: ${amount(actual)}` : "")];
  table("totals", ["", ...columns.map(heading)], groups.map(({ group, cells }) => {
    const row = columns.map(() => "–");
    for (const cell of cells) row[cell.column] = figures(cell);
    return [group, ...row];
  }));
  element("totals-more").hidden = element("totals").scrollWidth <= element("totals").clientWidth;
}

function showOrders(target) {
  element("orders-part").hidden = !target.orders;
  if (!target.orders) return;
  const { series, placed, quantity, notes, rows } = target.orders;
  say("orders-text", ...withCode([
    `Order ${exact(quantity)} in all, for ${count(placed)} of ${count(series)} series.`,
    hasOverrides(target) && "The orders include the overrides.",
    ...notes.map((each) => `No order could be worked out for ${count(each.series)} series: ${each.note}`),
    "Shortage is the demand expected to be lost while the order has to last, and leftover is the stock expected at the end of that time.",
    rows.length < series && `These are the ${count(rows.length)} largest, and the view \`orders\` has the rest.`,
  ].filter(Boolean).join(" ")));
  table("orders", ["Series", "Order", "Shortage", "Leftover"], rows.map((row) => [
    [row.title, quiet("div", ...withCode(row.note ?? (row.quantity ? `arrives ${when(row.arrives)}` : "")))], exact(row.quantity), amount(row.expected_shortage), amount(row.expected_leftover),
  ]));
}

function showOverrides(target) {
  const { name, overrides, override_results: results } = target;
  element("overrides-part").hidden = !overrides && !results.length;
  say("overrides-text", hasOverrides(target) ? `The ${name} that each override covers, before and after it. They apply from the top down.` : "No override applies to this forecast.");
  table("overrides", ["Reason", "Series", "Before", "After"],
    (overrides?.rows ?? []).map((row) => [[row.reason, quiet("div", between(row.first, row.last))], count(row.series), amount(row.before), amount(row.after)]));
  say("results-text", results.length ? `How far the forecast for each override's series was from the actual ${name}, on average in one ${data.unit}.` : "No override has actuals yet.");
  const helped = ({ before, after }) => (after < before ? "yes" : "no");
  table("results", ["Reason", "Helped", "Error before", "Error after", "Forecasts"], results.map((row) => [row.reason, helped(row), amount(row.before), amount(row.after), count(row.forecasts)]));
}

function describeOverrides({ override, final, mean }) {
  const sum = (values, steps) => amount(steps.reduce((total, step) => total + values[step], 0));
  return [...new Set(override ?? [])].filter(Boolean).map((reason) => {
    const spans = runs(override.map((each) => each === reason)), dates = spans.map((span) => between(data.future[span[0]], data.future[span.at(-1)]));
    return make("li", swatch(GREEN), `Overridden from ${sum(mean, spans.flat())} to ${sum(final, spans.flat())} (${reason}): ${dates.join(", ")}.`);
  });
}
