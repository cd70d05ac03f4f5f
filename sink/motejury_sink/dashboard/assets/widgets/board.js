// Nodes as named tiles, by group: what stands in for the map while no node has a position.

import { h } from "../core/dom.js";
import { incidentLink, nodeLink, nodeName } from "../core/words.js";
import { STATES, glyph } from "./states.js";

// "shed 2" before "shed 10".
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

export function board(nodes, events) {
  const sorted = nodes.toSorted((a, b) => inOrder(nodeName(a), nodeName(b)));
  const groups = Map.groupBy(sorted, (node) => node.group ?? "");
  const named = [...groups.keys()].filter(Boolean).sort(inOrder);
  const inEvents = new Set(events.flatMap((event) => event.nodes));
  const block = (title, members) =>
    members &&
    h(
      "div",
      { "data-key": `group ${members[0].group}` },
      title && h("h3", {}, title),
      h(
        "ul",
        {},
        members.map((node) => tile(node, inEvents)),
      ),
    );
  return [
    events.length > 0 &&
      h(
        "p",
        {},
        events.map(({ id, title }) => h("a.badge.event", { href: incidentLink(id) }, glyph("event"), title)),
      ),
    named.map((group) => block(group, groups.get(group))),
    block(named.length > 0 && "No group", groups.get("")),
  ];
}

function tile(node, inEvents) {
  const name = nodeName(node);
  const label = `${name}: ${STATES[node.state].word}`;
  const look = inEvents.has(node.node) ? `${node.state}.within` : node.state;
  return h(
    "li",
    { "data-key": node.node },
    h(
      `a.${look}`,
      { href: nodeLink(node.node), title: label, "aria-label": label },
      glyph(node.state),
      h("span", {}, name),
    ),
  );
}
