import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { figure } from "../core/words.js";
import { uploadNodes } from "../widgets/actions.js";
import { download, empty, heading, health, nodeCell, pager, select, setFilter, table, when } from "../widgets/parts.js";
import { badge } from "../widgets/states.js";

const STATES = [
  ["", "Any state"],
  ["error", "Error"],
  ["suspect", "Suspect"],
  ["event", "Event"],
  ["unknown", "Unknown"],
  ["normal", "Normal"],
  ["unchecked", "Learning"],
];
const SERVICE = [
  ["", "In service and retired"],
  ["false", "In service"],
  ["true", "Retired"],
];

export function nodesPage(filters) {
  const [top, results] = [h("div.heading"), h("div.stack")];
  const change = (name) => (value) => setFilter("nodes", filters, name, value);
  const controls = [
    h("input", {
      type: "search",
      "aria-label": "Search",
      placeholder: "Search by name",
      value: filters.search,
      maxlength: 200,
      oninput: (event) => change("search")(event.target.value.trim()),
    }),
    select("State", STATES, filters.state, change("state")),
    select("In service or retired", SERVICE, filters.retired, change("retired")),
  ];
  return {
    element: h("div.stack", {}, top, h("div.filters", {}, controls), results),
    load: () => get("nodes", { ...filters, limit: 50 }),
    show({ items, next }) {
      setTitle("Nodes");
      const subtitle = filters.gateway ? `Those of gateway ${filters.gateway}.` : "Every node that the sink knows.";
      render(
        top,
        heading(
          "Nodes",
          subtitle,
          uploadNodes(),
          download("CSV", "nodes.csv", filters),
          download("GeoJSON", "nodes.geojson", filters),
        ),
      );
      const list = table(items, ({ node }) => node, {
        Node: nodeCell,
        State: (node) => badge(node.state, node.kind),
        Readings: readings,
        Group: (node) => node.group,
        "Without fault": (node) => health(node),
        "Last heard": (node) => when(node.last_seen),
      });
      const nothing = empty("No nodes", "None fits these filters. Nodes appear as their first readings arrive.");
      render(results, h("section.card", {}, items.length ? list : nothing), pager("nodes", filters, next));
    },
  };
}

function readings({ channels }) {
  const known = channels.filter(({ value }) => value != null);
  return known
    .slice(0, 4)
    .map(({ channel, value }) => h("span.reading", {}, h("span", {}, channel), ` ${figure(value)}`));
}
