// One node: its channels, their readings, and its history.

import { get, getOverview, nodePath } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { requestRefresh, setTitle } from "../core/shell.js";
import { capital, figure, incidentLink, nodeName } from "../core/words.js";
import { acceptLevel, editNode, mayBeNewLevel, muteNode, retireNode } from "../widgets/actions.js";
import { incidentList } from "../widgets/incident-list.js";
import { NetworkMap } from "../widgets/map.js";
import { card, download, empty, facts, heading, health, select, table, when } from "../widgets/parts.js";
import { plotElement, plotReadings } from "../widgets/plot.js";
import { badge, nodeTags } from "../widgets/states.js";

const HOURS = [
  ["", "Newest readings"],
  ["1", "Last hour"],
  ["24", "Last day"],
  ["168", "Last week"],
  ["720", "Last 30 days"],
];

export function nodePage(id) {
  const map = new NetworkMap();
  const plot = plotElement();
  const [top, advice, controls, channels, summary, history] = [
    h("div.heading"),
    h("div"),
    h("span.actions"),
    h("div"),
    h("div"),
    h("div"),
  ];
  const plotCard = card(["Readings", controls], plot);
  const mapCard = card("Where", map.element);
  const view = { channel: null, hours: "" };
  const change = (name) => (value) => {
    view[name] = value;
    requestRefresh();
  };

  return {
    element: h(
      "div.stack",
      {},
      top,
      advice,
      h(
        "div.columns",
        {},
        h(
          "div.stack",
          {},
          plotCard,
          card("Channels", channels),
          card(["Incidents", h("a", { href: `#/incidents?node=${encodeURIComponent(id)}` }, "See all")], history),
        ),
        h("div.stack", {}, mapCard, card("Facts", summary)),
      ),
    ),
    async load() {
      const [node, incidents, overview] = await Promise.all([
        get(nodePath(id)),
        get("incidents", { node: id, limit: 8 }),
        getOverview(),
      ]);
      const measured = node.channels.filter(({ channel }) => channel);
      view.channel ??= (measured.find(({ label }) => label === node.state) ?? measured[0])?.channel;
      // Counted back from the node's newest reading, so that one which fell silent long ago still has a plot.
      const since =
        view.hours && node.last_seen
          ? new Date(Date.parse(node.last_seen) - view.hours * 3_600_000).toISOString()
          : null;
      const query = { node: id, channel: view.channel, since };
      return {
        node,
        measured,
        incidents: incidents.items,
        overview,
        query,
        series: view.channel && (await get("series", query)),
      };
    },
    show({ node, measured, incidents, overview, query, series }) {
      setTitle(nodeName(node));
      render(
        top,
        heading(
          nodeName(node),
          [badge(node.state, node.kind), nodeTags(node)],
          editNode(node),
          muteNode(node),
          retireNode(node),
        ),
      );
      advice.hidden = !node.advice;
      render(
        advice,
        h("div.verdict.error", {}, h("p.headline", {}, "Needs a visit"), h("p", {}, capital(node.advice))),
      );
      render(
        channels,
        node.channels.length
          ? channelTable(node)
          : empty("Nothing heard yet", "No gateway has sent a reading from this node."),
      );
      render(history, incidents.length ? incidentList(incidents) : h("p.aside", {}, "None so far."));
      render(summary, figures(node));

      map.show(
        overview.nodes,
        overview.events.map(({ nodes }) => ({ nodes })),
        [id],
      );
      mapCard.hidden = node.retired || !map.hasPositions;
      plotCard.hidden = !series;
      if (!series) return;
      render(
        controls,
        select(
          "Channel",
          measured.map(({ channel }) => [channel, channel]),
          view.channel,
          change("channel"),
        ),
        select("Period", HOURS, view.hours, change("hours")),
        download("CSV", "series.csv", query),
      );
      plotReadings(plot, JSON.stringify(view), { series });
    },
  };
}

function channelTable(node) {
  return table(node.channels, ({ channel }) => `channel ${channel}`, {
    Channel: ({ channel }) => h("b", {}, channel || "Whole node"),
    State: ({ label, kind }) => badge(label, kind),
    Reading: ({ value }) => figure(value),
    Estimate: ({ estimate }) => figure(estimate),
    Reason: (row) => [
      row.incident == null
        ? capital(row.reason)
        : h("a", { href: incidentLink(row.incident) }, capital(row.reason) || "See the incident"),
      mayBeNewLevel(row) &&
        acceptLevel(`${row.channel} at ${nodeName(node)}`, nodePath(node.node), { channel: row.channel }),
    ],
  });
}

function figures(node) {
  const planar = node.x != null && `x ${figure(node.x)} m, y ${figure(node.y)} m`;
  const geographic = node.lat != null && `${node.lat}°, ${node.lon}°`;
  return facts(
    ["Identifier", node.node],
    ["Gateway", node.gateway],
    ["Group", node.group],
    ["Position", planar || geographic || "Not placed"],
    node.elevation != null && ["Elevation", `${figure(node.elevation)} m`],
    ["Last heard", when(node.last_seen)],
    ["Time without fault", health(node)],
    ["Faults", figure(node.faults)],
  );
}
