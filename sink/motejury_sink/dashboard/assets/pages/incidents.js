import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { incidentList } from "../widgets/incident-list.js";
import { card, download, empty, heading, pager, select, setFilter } from "../widgets/parts.js";
import { timeline } from "../widgets/timeline.js";

const FILTERS = [
  [
    "label",
    "Label",
    [
      ["", "All labels"],
      ["event", "Events"],
      ["error", "Errors"],
      ["suspect", "Suspect"],
    ],
  ],
  [
    "kind",
    "Kind",
    [
      ["", "All kinds"],
      ["limit", "Passed limits"],
      ["local", "Local changes"],
      ["drift", "Drifts"],
    ],
  ],
  [
    "open",
    "Open or closed",
    [
      ["", "Open and closed"],
      ["true", "Open"],
      ["false", "Closed"],
    ],
  ],
  [
    "status",
    "Status",
    [
      ["", "Any status"],
      ["new", "New"],
      ["acknowledged", "Acknowledged"],
      ["dismissed", "Dismissed"],
    ],
  ],
];

export function incidentsPage(filters) {
  const [top, results] = [h("div.heading"), h("div.stack")];
  const controls = FILTERS.map(([name, label, options]) =>
    select(label, options, filters[name], (value) => setFilter("incidents", filters, name, value)),
  );
  return {
    element: h("div.stack", {}, top, h("div.filters", {}, controls), results),
    load: () => Promise.all([get("incidents", { ...filters, limit: 30 }), get("overview")]),
    show([{ items, next }, { latest }]) {
      setTitle("Incidents");
      const subtitle = filters.node
        ? `Those of node ${filters.node}, newest first.`
        : "Events, sensor faults and suspect changes, newest first.";
      render(
        top,
        heading(
          "Incidents",
          subtitle,
          download("CSV", "incidents.csv", filters),
          download("GeoJSON", "incidents.geojson", filters),
        ),
      );
      if (!items.length) {
        return render(
          results,
          h("section.card", {}, empty("No incidents", "None has been recorded that fits these filters.")),
        );
      }
      render(
        results,
        card("Timeline", timeline(items, latest)),
        h("section.card", {}, incidentList(items)),
        pager("incidents", filters, next),
      );
    },
  };
}
