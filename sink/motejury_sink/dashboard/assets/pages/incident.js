// One incident: what was seen, why it was judged so, and what the operators made of it.

import { get, getOverview, incidentPath, send } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { requestRefresh, setTitle } from "../core/shell.js";
import { capital, distance, figure, incidentLink, lasted, moment, nodeLink, signed } from "../core/words.js";
import { acceptLevel, action, field, form, mayBeNewLevel, mayWrite, succeed } from "../widgets/actions.js";
import { sizeOf } from "../widgets/geometry.js";
import { incidentTags } from "../widgets/incident-list.js";
import { NetworkMap } from "../widgets/map.js";
import { card, facts, heading, select, table, when } from "../widgets/parts.js";
import { plotCourse, plotElement, plotReadings } from "../widgets/plot.js";
import { badge } from "../widgets/states.js";

const FIRST_MEMBERS = 6;
const VERDICTS = {
  error: "The sensor is wrong",
  event: "This really happened",
  suspect: "The evidence cannot say whether this is real",
};

const keyOf = ({ node, channel }) => JSON.stringify({ node, channel });

export function incidentPage(id) {
  const map = new NetworkMap();
  const [top, verdict, chooser, summary, members, comments] = [
    h("div.heading"),
    h("div"),
    h("span"),
    h("div"),
    h("div"),
    h("div"),
  ];
  const [plot, course] = [plotElement(), plotElement(true)];
  const plotCard = card(["Readings", chooser], plot);
  const courseCard = card("Nodes affected over time", course);
  const membersCard = card("What each node reported", members);
  const mapCard = card(["Where", h("span.aside", {}, "Nodes as they are now")], map.element);
  let chosen = null;
  let showsAllMembers = false;

  function showAllMembers() {
    showsAllMembers = true;
    requestRefresh();
  }

  function choose(key) {
    chosen = JSON.parse(key);
    requestRefresh();
  }

  return {
    element: h(
      "div.stack",
      {},
      top,
      verdict,
      h(
        "div.columns",
        {},
        h("div.stack", {}, plotCard, courseCard, membersCard),
        h(
          "div.stack",
          {},
          mapCard,
          card("Facts", summary),
          card("Comments", comments, mayWrite() && commentForm(() => id)),
        ),
      ),
    ),
    async load() {
      const [incident, overview] = await Promise.all([get(incidentPath(id)), getOverview()]);
      // The peak moves while an event grows; the plot stays with its sensor for as long as that is a member.
      const sensors = [incident.peak, ...incident.members].filter((sensor) => sensor?.channel);
      if (!chosen || !sensors.some((sensor) => keyOf(sensor) === keyOf(chosen))) chosen = sensors[0];
      const readings =
        chosen && (await get(`${incidentPath(incident.id)}/readings`, { node: chosen.node, channel: chosen.channel }));
      return { incident, overview, sensors, readings };
    },
    show({ incident, overview, sensors, readings }) {
      if (String(incident.id) !== id) history.replaceState(null, "", incidentLink((id = String(incident.id))));
      const { nameOf, latest } = overview;
      setTitle(incident.title);
      render(
        top,
        heading(
          incident.title,
          [`From ${moment(incident.start)}, ${lasted(incident)}`, incidentTags(incident)],
          actions(incident, nameOf),
        ),
      );
      render(verdict, explanation(incident));
      render(summary, figures(incident, nameOf));
      const listed = showsAllMembers ? incident.members : incident.members.slice(0, FIRST_MEMBERS);
      render(
        members,
        memberTable(listed, nameOf),
        listed.length < incident.members.length &&
          h("button.more", { onclick: showAllMembers }, `Show all ${incident.members.length}`),
      );
      render(
        comments,
        incident.comments.length ? incident.comments.map(comment) : h("p.aside", {}, "No comments yet."),
      );
      const nodes = [...new Set([...incident.nodes, ...incident.members.map(({ node }) => node)])];
      membersCard.hidden = !incident.members.length;

      map.show(overview.nodes, incident.label === "event" ? [{ nodes }] : [], nodes);
      mapCard.hidden = !nodes.length || !map.hasPositions;
      plotCard.hidden = !readings?.series.time.length;
      courseCard.hidden = incident.node_count < 2 || !incident.course.length;
      if (!plotCard.hidden) {
        const names = new Map(sensors.map((sensor) => [keyOf(sensor), `${nameOf(sensor.node)} · ${sensor.channel}`]));
        const options = [...names].sort(([, a], [, b]) => a.localeCompare(b));
        render(chooser, names.size > 1 ? select("Sensor", options, keyOf(chosen), choose) : [...names.values()]);
        plotReadings(plot, keyOf(chosen), { ...readings, incident, nameOf, latest });
      }
      if (!courseCard.hidden) plotCourse(course, incident, latest);
    },
  };
}

function actions(incident, nameOf) {
  const path = incidentPath(incident.id);
  const become = (status) => () => send("PATCH", path, { status });
  return [
    incident.status === "new"
      ? action("Acknowledge", "Acknowledged", become("acknowledged"), "button.primary")
      : action("Mark as new", "Marked as new", become("new")),
    incident.status !== "dismissed" && action("Dismiss", "Dismissed", become("dismissed")),
    incident.open &&
      mayBeNewLevel(incident) &&
      acceptLevel(incident.node_count > 1 ? `${incident.node_count} nodes` : nameOf(incident.nodes[0]), path),
  ];
}

function explanation(incident) {
  const headline = {
    gateway: "The gateway dropped out",
    bridge: "The bridge is down",
    silent: "Readings stopped coming",
    clock: "The clock is wrong",
    limit: "A reading passed your limit",
    local: "This changed here alone, and could be real",
    drift: incident.label === "suspect" ? "The sensor has slowly parted from its neighbours" : null,
  };
  return h(
    `div.verdict.${incident.label}`,
    {},
    h("p.headline", {}, badge(incident.label), headline[incident.kind] ?? VERDICTS[incident.label]),
    h("p", {}, capital(incident.reason)),
    incident.revised &&
      h(
        "p.aside",
        {},
        "A node took its own readings for an error. Reports from further away show that it stood at the edge of this event.",
      ),
  );
}

function figures(incident, nameOf) {
  const { peak } = incident;
  const extent = sizeOf(incident)?.map((side) => distance(Number(side.toPrecision(3))));
  return facts(
    ["Began", moment(incident.start)],
    ["Ended", incident.open ? "Still open" : moment(incident.end)],
    ["Kind", capital(incident.kind)],
    ["Gateway", incident.gateway],
    ["Channels", incident.channels.join(", ")],
    incident.node_count > 1 && ["Nodes", figure(incident.node_count)],
    incident.node_count > 1 && ["Extent", extent?.join(" × ")],
    peak && ["Peak", [`${figure(peak.value)} at `, h("a", { href: nodeLink(peak.node) }, nameOf(peak.node))]],
    peak?.change && ["Change", signed(peak.change)],
    ["Reports", figure(incident.report_count)],
  );
}

function memberTable(members, nameOf) {
  return table(members, (member) => keyOf(member) + member.start + member.label, {
    Node: (member) => [
      h("a.strong", { href: nodeLink(member.node) }, nameOf(member.node)),
      h("span.aside", {}, member.channel),
    ],
    "Its verdict": (member) => [badge(member.label, member.kind), member.revised && h("span.tag", {}, "Revised")],
    Began: (member) => when(member.start),
    Ended: (member) => (member.end ? when(member.end) : "Still open"),
    Reason: (member) => capital(member.reason),
  });
}

function comment({ id, time, author, text }) {
  return h(
    "article.comment",
    { "data-key": id },
    h("p.aside", {}, author && h("b", {}, author, " · "), when(time)),
    h("p", {}, text),
  );
}

function commentForm(currentId) {
  const box = h("textarea", {
    name: "text",
    rows: 2,
    required: true,
    "aria-label": "Comment",
    placeholder: "What did you find?",
  });
  const submit = async ({ text, author }) => {
    await send("POST", `${incidentPath(currentId())}/comments`, author.trim() ? { text, author } : { text });
    localStorage.setItem("author", author);
    box.value = "";
    succeed("Comment added");
  };
  const author = field("Your name", { name: "author", value: localStorage.getItem("author"), maxlength: 200 });
  return form(submit, box, h("div.inline", {}, author, h("button", {}, "Comment")));
}
