// What is happening out there, and which sensors need a visit.

import { get, getOverview } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { figure, plural } from "../core/words.js";
import { uploadNodes } from "../widgets/actions.js";
import { incidentList } from "../widgets/incident-list.js";
import { NetworkMap } from "../widgets/map.js";
import { card, empty, when } from "../widgets/parts.js";
import { timeline } from "../widgets/timeline.js";

const RECENT = 30;

export function overviewPage() {
  const map = new NetworkMap();
  const [welcome, tiles, mapTitle, feed, history] = [h("div"), h("div.tiles"), h("h2"), h("div.feed"), h("div")];
  const network = h(
    "div.stack",
    {},
    h("h1.unseen", {}, "Overview"),
    tiles,
    h(
      "div.columns.glance",
      {},
      h("section.card", {}, mapTitle, map.element),
      card(["Latest incidents", h("a", { href: "#/incidents" }, "See all")], feed),
    ),
    card("Timeline", history),
  );
  return {
    element: h("div", {}, welcome, network),
    load: () => Promise.all([getOverview(), newest({ open: true, label: "event" }), newest({ open: true }), newest()]),
    show([overview, events, open, recent]) {
      setTitle("Overview");
      const isEmpty = !overview.nodes.length && !recent.length;
      network.hidden = isEmpty;
      render(welcome, isEmpty && firstSteps(overview.counts));
      render(tiles, figures(overview));
      map.show(overview.nodes, overview.events);
      render(mapTitle, map.title);
      const incidents = [
        ...new Map([...events, ...open, ...recent].map((incident) => [incident.id, incident])).values(),
      ];
      render(feed, incidents.length ? incidentList(incidents) : allQuiet(overview.counts));
      render(
        history,
        recent.length ? timeline(recent, overview.latest) : h("p.aside", {}, "Incidents will line up here."),
      );
    },
  };
}

async function newest(filters) {
  const { items } = await get("incidents", { ...filters, limit: RECENT });
  return items.filter((incident) => incident.status !== "dismissed");
}

function figures({ counts, latest }) {
  const tile = (tone, href, name, value, note) =>
    h(`a.tile.${tone}`, { href }, h("span.name", {}, name), h("b", {}, value), h("span.note", {}, note));
  const { nodes, error, suspect, unchecked, unknown, maintenance, gateways, open_events: eventCount } = counts;
  const [offline, stopped] = [counts.gateways_offline, gateways - counts.gateways_online - counts.gateways_offline];
  const sound = [figure(nodes - error - suspect - unknown), h("small", {}, ` of ${figure(nodes)}`)];
  const doubts = [
    unknown && `${figure(unknown)} unknown`,
    suspect && `${figure(suspect)} suspect`,
    unchecked && `${figure(unchecked)} still learning`,
  ];
  const seenBy = counts.event ? `seen by ${plural(counts.event, "node")}` : "";
  const visits = maintenance ? `${figure(maintenance)} to visit` : "no visit needed";
  const away = [offline && `${figure(offline)} offline`, stopped && `${figure(stopped)} stopped`].filter(Boolean);
  const heard = away.join(", ") || ["newest data ", when(latest)];
  return [
    tile(
      eventCount ? "event" : "calm",
      "#/incidents?label=event&open=true",
      "Events under way",
      figure(eventCount),
      seenBy,
    ),
    tile(error ? "error" : "calm", "#/maintenance", "Nodes in error", figure(error), visits),
    tile(unknown ? "unknown" : "normal", "#/nodes", "Sound nodes", sound, doubts.filter(Boolean).join(", ")),
    tile(offline ? "error" : stopped ? "unknown" : "normal", "#/gateways", "Gateways", figure(gateways), heard),
  ];
}

function allQuiet(counts) {
  if (counts.unknown || counts.gateways_online < counts.gateways) {
    return empty("Not all is known", "A gateway is away, or a node has not been heard since it was brought back.");
  }
  return counts.unchecked
    ? empty(
        "Still learning",
        "A sensor is judged once its first readings, at most 100, have shown what is usual for it.",
      )
    : empty("All quiet", "No sensor has failed, and nothing unusual has happened.");
}

function firstSteps(counts) {
  const step = (title, text, content) => h("li.card", {}, h("h2", {}, title), h("p", {}, text), content);
  const reading = `curl ${new URL("api/v1/readings", location)} \\\n  --json '[{"node": "shed", "values": {"temperature": 21.5}}]'`;
  const status = counts.gateways
    ? `The sink has heard from ${plural(counts.gateways, "gateway")}, but from no sensor yet.`
    : "The sink is running, and has not heard from a sensor yet.";
  return h(
    "div.welcome",
    {},
    h("h1", {}, "Waiting for the first readings"),
    h("p.subtitle", {}, `${status} This page fills in by itself.`),
    h(
      "ul",
      {},
      step(
        "Connect a gateway",
        "Run the agent with the broker's address. It finds Zigbee2MQTT, Tasmota, ESPHome and other sensors by itself.",
        h("pre", {}, "motejury node --broker mqtt://HOST:1883 --state state"),
      ),
      step(
        "Or post readings",
        "For devices without MQTT. A node shows from its fourth reading. If tokens are on, add the write token.",
        h("pre", {}, reading),
      ),
      step(
        "Lay out your nodes",
        "Names and positions make the map, and tell each node who its neighbours are.",
        uploadNodes(),
      ),
      step(
        "Or just look around",
        "The demo runs a simulated network with faults and events.",
        h("pre", {}, "motejury demo"),
      ),
    ),
  );
}
