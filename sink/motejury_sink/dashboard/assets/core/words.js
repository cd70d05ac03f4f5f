// Figures, times and addresses as people read them. Times are shown in the browser's zone.

const UNITS = [
  [86_400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
const FIGURES = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 1,
  roundingPriority: "morePrecision",
});
const MOMENTS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const DAYS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const nodeName = (node) => node.name ?? node.node;
export const nodeLink = (node) => `#/nodes/${encodeURIComponent(node)}`;
export const incidentLink = (id) => `#/incidents/${encodeURIComponent(id)}`;

export const signed = (value) => (value > 0 ? `+${figure(value)}` : figure(value));
export const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const distance = (metres) => (metres < 1000 ? `${figure(metres)} m` : `${figure(metres / 1000)} km`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const moment = (time) => (time ? MOMENTS.format(new Date(time)) : "–");

// Rounded down, so that 100% is kept for a node that has never failed.
export const percent = (share) => `${Math.floor(share * 100)}%`;

export function figure(value) {
  if (value == null) return "–";
  const isExtreme = Math.abs(value) >= 1e12 || (value !== 0 && Math.abs(value) < 1e-5);
  return (isExtreme ? value.toExponential(3) : FIGURES.format(value)).replaceAll("-", "−");
}

export function duration(milliseconds) {
  const seconds = Math.max(milliseconds / 1000, 0);
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${Math.round(seconds / size)} ${unit}`;
}

export function ago(time) {
  if (!time) return "never";
  const age = Date.now() - new Date(time);
  return age > -60_000 && age < 14 * 86_400_000 ? `${duration(age)} ago` : DAYS.format(new Date(time));
}

export function lasted(incident) {
  return incident.open ? "still open" : `lasted ${duration(new Date(incident.end) - new Date(incident.start))}`;
}
