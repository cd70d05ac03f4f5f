import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { capital, figure, incidentLink } from "../core/words.js";
import { mayWrite, muteNode } from "../widgets/actions.js";
import { empty, heading, health, nodeCell, pager, table, when } from "../widgets/parts.js";
import { badge } from "../widgets/states.js";

const URGENCIES = ["None", "Low", "Medium", "High", "Urgent"];

export function maintenancePage(filters) {
  const results = h("div.stack");
  return {
    element: h(
      "div.stack",
      {},
      h("div.heading", {}, heading("Maintenance", "Sensors that need a visit, most urgent first.")),
      results,
    ),
    load: () => get("maintenance", { cursor: filters.cursor, limit: 50 }),
    show({ items, next }) {
      setTitle("Maintenance");
      const list = table(items, ({ node }) => node, {
        Node: nodeCell,
        Urgency: urgency,
        State: (node) => [badge(node.state, node.kind), node.since && h("span.aside", {}, when(node.since))],
        "What to do": advice,
        Faults: (node) => figure(node.faults),
        "Without fault": (node) => health(node),
        ...(mayWrite() && { Alerts: muteNode }),
      });
      const nothing = empty(
        "No visit needed",
        "No sensor is at fault. Muted and retired nodes, and dismissed incidents, are left out.",
      );
      render(results, h("section.card", {}, items.length ? list : nothing), pager("maintenance", filters, next));
    },
  };
}

function urgency(node) {
  const level = Math.round(node.urgency);
  const pips = [1, 2, 3, 4].map((pip) => h(pip <= level ? "i.lit" : "i"));
  return h("span.urgency", {}, h("span", { "aria-hidden": "true" }, pips), URGENCIES[level]);
}

function advice(node) {
  const fault = node.channels.find(({ label, incident }) => label === node.state && incident != null);
  return [
    capital(node.advice),
    fault && h("a.aside", { href: incidentLink(fault.incident) }, capital(fault.reason) || "See the incident"),
  ];
}
