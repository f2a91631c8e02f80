// The page's data, and how its numbers, periods and sentences are written.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
// Text only ever becomes text nodes, so a user's names cannot be markup.
const make = (tag, ...children) => { const made = document.createElement(tag); made.append(...children); return made; };
const quiet = (tag, ...children) => Object.assign(make(tag, ...children), { className: "quiet" });
const say = (id, ...children) => element(id).replaceChildren(...children);
const withCode = (text) => text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? make("code", part) : part));

const format = (options) => (value) => (value === null || value === undefined ? "–" : value.toLocaleString("en", options));
const count = format({ maximumFractionDigits: 0 }), exact = format({ maximumSignificantDigits: 15 }), short = format({ maximumSignificantDigits: 3 });
const amount = (value) => (Math.abs(value) < 100 ? short : count)(value);
const percent = format({ style: "percent", maximumFractionDigits: 1, signDisplay: "negative" });
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const periods = (number) => (number === 1 ? `one ${data.unit}` : data.unit.includes("-") ? `${count(number)} periods of ${data.unit.replace("-", " ").replace(" period", "s")}` : counted(number, data.unit));
const leaning = (bias) => `${percent(Math.abs(bias))} too ${bias < 0 ? "low" : "high"}`;

const times = [...data.past, ...data.future];
const when = (time) => (data.numbered ? `${data.unit} ${time}` : time);
const between = (first, last) => (first === last ? when(first) : `${when(first)} to ${when(last)}`);
const clock = data.zone ? `${data.zone} time` : "the source's own clock";

// Each of the cleaning stage's reasons has a colour and a meaning.
const REASONS = {
  kept: ["#2e8b57", "Believed as it is, because the project says so"],
  calendar_event: ["#8e5bd0", "A peak or dip that recurs on the calendar"],
  closed: ["#8a93a5", "Closed, so nothing is forecast"],
  out_of_season: ["#4f9aa8", "Out of season, so nothing is forecast"],
  not_launched: ["#a89f68", "Not launched yet"],
  ended: ["#4a5160", "Ended, so nothing is forecast"],
  excluded: ["#9c6b4e", "Masked, because the project excludes it"],
  late: ["#e08a00", "Masked, because its data seems not to have arrived"],
  incomplete: ["#d6609a", "Masked, because only part of its data seems to have arrived"],
  outlier: ["#d33333", "Masked, because the value is not believable"],
};
const CONCERNS = {
  late: () => "Its data is late.",
  incomplete: () => "An incomplete value was masked.",
  outlier: () => "An unbelievable value was masked.",
  ended: () => "It has ended.",
  biased: (series) => `Recent forecasts were ${leaning(series.bias)}.`,
  changed: (series) => `Since the last forecast it went from ${amount(series.previous)} to ${amount(series.now)}, for the same periods.`,
};
const concerns = (series) => series.concerns.map((name) => CONCERNS[name](series)).join(" ");
