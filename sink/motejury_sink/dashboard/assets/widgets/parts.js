// Small pieces that several pages share.

import { address, withQuery } from "../core/api.js";
import { h } from "../core/dom.js";
import { requestRefresh } from "../core/shell.js";
import { ago, moment, nodeLink, nodeName, percent } from "../core/words.js";
import { nodeTags } from "./states.js";

export function card(title, ...children) {
  return h("section.card", {}, h("h2", {}, title), children);
}

export function heading(title, subtitle, ...actions) {
  return [h("div", {}, h("h1", {}, title), h("p.subtitle", {}, subtitle)), h("div.actions", {}, actions)];
}

export function empty(title, text, ...children) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, text), children);
}

export function when(time) {
  return h("time", { datetime: time, title: time && moment(time) }, ago(time));
}

export function nodeCell(node) {
  const link = h("a.strong", { href: nodeLink(node.node) }, nodeName(node));
  return [link, nodeTags(node), node.name && h("span.aside", {}, node.node)];
}

export function health({ health: share, state }) {
  const bar = h("span.bar", { "aria-hidden": "true" }, h("span", { style: `width: ${share * 100}%` }));
  const look = state === "unknown" ? ".stale" : share < 0.9 ? ".poor" : "";
  return h(`span.health${look}`, {}, bar, percent(share));
}

/** Pairs of a name and a value; pairs that are false, or have no value, are left out. */
export function facts(...pairs) {
  const known = pairs.filter((pair) => pair && pair[1] != null && pair[1] !== "");
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** `columns` maps each heading to a function of the row. On a phone, each row becomes a small card. */
export function table(rows, keyOf, columns) {
  const entries = Object.entries(columns);
  const line = (row) =>
    h(
      "tr",
      { "data-key": keyOf(row) },
      entries.map(([name, cell]) => h("td", { "data-name": name }, h("div", {}, cell(row)))),
    );
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        entries.map(([name]) => h("th", { scope: "col" }, name)),
      ),
    ),
    h("tbody", {}, rows.map(line)),
  );
}

export function select(label, options, value, choose) {
  const list = options.map(([key, text]) => h("option", { value: key, selected: key === (value ?? "") }, text));
  return h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) }, list);
}

/** Change one filter of a list. It is kept in the address, so that the view can be bookmarked. */
export function setFilter(section, filters, name, value) {
  filters[name] = value || null;
  filters.cursor = null;
  history.replaceState(null, "", withQuery(`#/${section}`, filters));
  requestRefresh();
}

export function pager(section, filters, next) {
  const link = (cursor, text) => h("a.button", { href: withQuery(`#/${section}`, { ...filters, cursor }) }, text);
  if (!filters.cursor && !next) return null;
  return h("div.pager", {}, filters.cursor && link(null, "First page"), next && link(next, "Next page"));
}

export function download(text, file, filters) {
  return h("a.button", { href: address(`export/${file}`, { ...filters, cursor: null }), download: file }, text);
}
