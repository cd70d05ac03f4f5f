import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { setTitle } from "../core/shell.js";
import { capital, figure, incidentLink } from "../core/words.js";
import { empty, heading, pager, table, when } from "../widgets/parts.js";
import { glyph } from "../widgets/states.js";

const LOOKS = { online: "normal", offline: "error", stopped: "unknown" };

export function gatewaysPage(filters) {
  const results = h("div.stack");
  return {
    element: h(
      "div.stack",
      {},
      h("div.heading", {}, heading("Gateways", "The agents that judge readings and report to this sink.")),
      results,
    ),
    load: () => get("gateways", { cursor: filters.cursor, limit: 50 }),
    show({ items, next }) {
      setTitle("Gateways");
      const list = table(items, ({ gateway }) => gateway, {
        Gateway: ({ gateway }) => h("a.strong", { href: `#/nodes?gateway=${encodeURIComponent(gateway)}` }, gateway),
        State: ({ state, outage }) => {
          const look = outage ? "error" : LOOKS[state];
          const badge = h(`span.badge.${look}`, {}, glyph(look), capital(state));
          return outage ? h("a", { href: incidentLink(outage) }, badge) : badge;
        },
        Since: ({ since }) => when(since),
        "Your changes": (gateway) => (gateway.directory_current ? "Received" : "On their way"),
        Counters: ({ counters }) =>
          Object.entries(counters)
            .filter(([, count]) => count)
            .map(([name, count]) =>
              h("span.reading", {}, h("span", {}, name.replaceAll("_", " ")), ` ${figure(count)}`),
            ),
      });
      const nothing = empty(
        "No gateways",
        "Start one with “motejury node”, and it appears here when it reaches the broker.",
      );
      render(results, h("section.card", {}, items.length ? list : nothing), pager("gateways", filters, next));
    },
  };
}
