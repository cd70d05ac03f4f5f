import { h } from "../core/dom.js";
import { capital, incidentLink, lasted, plural, signed } from "../core/words.js";
import { when } from "./parts.js";
import { STATES, glyph } from "./states.js";

export function incidentTags(incident) {
  return [
    incident.status !== "new" && h("span.tag", {}, capital(incident.status)),
    incident.revised && h("span.tag", {}, "Revised"),
  ];
}

export function incidentList(incidents) {
  return h("ul.incidents", {}, incidents.map(entry));
}

function entry(incident) {
  const change = incident.peak?.change;
  const details = [
    STATES[incident.label].word,

    when(incident.start),
    lasted(incident),
    incident.comment_count > 0 && plural(incident.comment_count, "comment"),
  ];
  return h(
    "li",
    { "data-key": incident.id },
    h(
      `a.incident.${incident.label}.${incident.open ? "open" : "closed"}`,
      { href: incidentLink(incident.id) },
      h("span.emblem", {}, glyph(incident.label)),
      h(
        "span.story",
        {},
        h("span.title", {}, incident.title, incidentTags(incident)),
        h("span.reason", {}, capital(incident.reason)),
        h(
          "span.details",
          {},
          details.filter(Boolean).map((detail) => h("span", {}, detail)),
        ),
      ),
      Boolean(change) && h("span.change", { title: "Greatest change" }, signed(Number(change.toPrecision(3)))),
    ),
  );
}
