// Each state has a word and a shape as well as a colour. The order is that of drawing: the gravest goes on top.

import { h } from "../core/dom.js";

const disc = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
const square = (x, y, r) => `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`;
const diamond = (x, y, r) => `M${x} ${y - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`;
const triangle = (x, y, r) => `M${x} ${y - r}l${r} ${1.75 * r}h${-2 * r}z`;
const cross = (x, y, r) => `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`;

export const STATES = {
  unchecked: { word: "Learning", outline: (x, y, r) => disc(x, y, r * 0.6) },
  normal: { word: "Normal", outline: (x, y, r) => disc(x, y, r * 0.7) },
  unknown: { word: "Unknown", outline: (x, y, r) => square(x, y, r * 0.7) },
  event: { word: "Event", outline: (x, y, r) => diamond(x, y, r * 1.25) },
  suspect: { word: "Suspect", outline: (x, y, r) => triangle(x, y, r * 1.15) },
  silent: { word: "Silent", outline: (x, y, r) => cross(x, y, r * 0.75) },
  error: { word: "Error", outline: (x, y, r) => square(x, y, r * 0.95) },
};

export { disc };

export function glyph(state) {
  return h(
    "svg.glyph",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    h(`path.mark.${state}`, { d: STATES[state].outline(8, 8, 6) }),
  );
}

export function badge(state, kind = "") {
  if (kind === "silent") return badge("silent");
  return h(`span.badge.${state}`, {}, glyph(state), STATES[state].word, kind && `: ${kind}`);
}

export function nodeTags(node) {
  return [node.muted && h("span.tag", {}, "Muted"), node.retired && h("span.tag", {}, "Retired")];
}
