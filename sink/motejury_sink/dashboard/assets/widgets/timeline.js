// Incidents as bars along time, in a lane for each label.

import { h } from "../core/dom.js";
import { incidentLink, lasted, moment } from "../core/words.js";
import { glyph } from "./states.js";

const LANES = { event: "Events", error: "Errors", suspect: "Suspect" };
// A lane with more rows than this has thin bars, without titles.
const MOST_TITLED_ROWS = 4;
const NARROWEST_PERCENT = 0.8;
const DAY = 86_400;
const TICK_SECONDS = [
  5,
  10,
  15,
  30,
  60,
  120,
  300,
  600,
  900,
  1800,
  3600,
  7200,
  10_800,
  21_600,
  43_200,
  DAY,
  2 * DAY,
  7 * DAY,
];

const isNarrow = () => innerWidth < 760;

/** Open incidents run up to `latest`, the time of the newest data. */
export function timeline(incidents, latest) {
  const spans = incidents.map((incident) => ({
    incident,
    start: Date.parse(incident.start),
    end: Date.parse(incident.end ?? latest ?? incident.start),
  }));
  const last = Math.max(...spans.flatMap(({ start, end }) => [start, end]));
  const first = last - Math.max(last - Math.min(...spans.map(({ start }) => start)), 30_000) * 1.03;
  const along = (time) => ((time - first) / (last - first)) * 100;
  // A label at the very edge would be cut off.
  const marks = ticks(first, last).filter(({ time }) => Math.abs(along(time) - 50) < 50 - (isNarrow() ? 10 : 3));
  const rules = () => marks.map(({ time }) => h("i.rule", { style: `left: ${along(time)}%` }));
  const byLabel = Object.groupBy(
    spans.toSorted((a, b) => a.start - b.start),
    ({ incident }) => incident.label,
  );
  return h(
    "div.timeline",
    {},
    Object.entries(LANES)
      .filter(([label]) => byLabel[label] || label !== "suspect")
      .map(([label, name]) => {
        const rowEnds = [];
        const bars = (byLabel[label] ?? []).map((span) => bar(span, along, rowEnds));
        return [
          h("span.lane-name", { "data-key": `${label} name` }, glyph(label), name),
          h(
            rowEnds.length > MOST_TITLED_ROWS ? "div.lane.crowded" : "div.lane",
            { "data-key": label, style: `--rows: ${Math.max(rowEnds.length, 1)}` },
            h("div", {}, rules()),
            bars,
          ),
        ];
      }),
    h(
      "div.axis",
      { "aria-hidden": "true" },
      marks.map(({ time, text }) => h("span", { style: `left: ${along(time)}%` }, text)),
    ),
  );
}

// A bar takes the first row that is free.
function bar({ incident, start, end }, along, rowEnds) {
  const left = Math.min(along(start), 100 - NARROWEST_PERCENT);
  const width = Math.max((incident.open ? 100 : along(end)) - left, NARROWEST_PERCENT);
  let row = rowEnds.findIndex((rowEnd) => rowEnd + 0.2 < left);
  if (row < 0) row = rowEnds.length;
  rowEnds[row] = left + width;
  const description = `${incident.title}, from ${moment(incident.start)}, ${lasted(incident)}`;
  return h(
    `a.span.${incident.label}.${incident.open ? "open" : "closed"}`,
    {
      "data-key": incident.id,
      href: incidentLink(incident.id),
      title: description,
      "aria-label": description,
      style: `left: ${left}%; width: ${width}%; --row: ${row}`,
    },
    h("span", {}, incident.title),
  );
}

function ticks(first, last) {
  const least = (last - first) / 1000 / (isNarrow() ? 3.5 : 10);
  const seconds = TICK_SECONDS.find((size) => size >= least) ?? Math.ceil(least / (7 * DAY)) * 7 * DAY;
  const style =
    seconds >= DAY
      ? { month: "short", day: "numeric", year: seconds > 28 * DAY ? "numeric" : undefined }
      : {
          weekday: last - first > DAY * 1000 ? "short" : undefined,
          hour: "2-digit",
          minute: "2-digit",
          second: seconds < 60 ? "2-digit" : undefined,
        };
  const format = new Intl.DateTimeFormat(undefined, { ...style, hourCycle: "h23" });
  const step = seconds * 1000;
  const zone = new Date(last).getTimezoneOffset() * 60_000;
  const marks = [];
  for (let time = Math.ceil((first - zone) / step) * step + zone; time < last; time += step) {
    marks.push({ time, text: format.format(time) });
  }
  return marks;
}
