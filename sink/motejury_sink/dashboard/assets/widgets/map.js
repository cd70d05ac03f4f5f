// The network as a map or floor plan. All nodes of one state share one path, which keeps thousands quick to draw.

import { h, render } from "../core/dom.js";
import { distance, nodeLink, nodeName } from "../core/words.js";
import { around, arrange, boundsOf, cheapest, roundStep } from "./geometry.js";
import { STATES, badge, disc, glyph, nodeTags } from "./states.js";
import { Viewport } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TITLES = { plan: "Floor plan", map: "Map", rows: "Nodes, in rows until they have positions" };
const MOST_NAMES = 150;

export class NetworkMap {
  #svg = h("svg.map-drawing", {
    tabindex: 0,
    role: "application",
    "aria-label": "Network map. Arrow keys choose a node, Enter opens it, plus and minus zoom, zero shows everything.",
  });
  #tip = h("div.map-tip", { role: "status" });
  #legend = h("ul.legend");
  #viewport = new Viewport(this.#svg, () => this.#draw());
  #layout = arrange([]);
  #points = new Map();
  #events = [];
  #ringed = [];
  #chosen = null;

  element = h(
    "div.map",
    {},
    h(
      "div.map-frame",
      {},
      this.#svg,
      h(
        "div.map-zoom",
        {},
        h("button", { "aria-label": "Zoom in", onclick: () => this.#viewport.zoom(1.6) }, "+"),
        h("button", { "aria-label": "Zoom out", onclick: () => this.#viewport.zoom(1 / 1.6) }, "−"),
        h("button", { onclick: () => this.#viewport.reset() }, "Fit"),
      ),
      this.#tip,
    ),
    this.#legend,
  );

  constructor() {
    this.#svg.onpointermove = (event) => this.#choose(event.buttons ? null : this.#pointAt(event));
    this.#svg.onpointerleave = this.#svg.onblur = () => this.#choose(null);
    this.#svg.addEventListener("click", (event) => this.#viewport.wasDragged || this.#open(this.#pointAt(event)));
    this.#svg.onkeydown = (event) => this.#press(event);
  }

  get title() {
    return TITLES[this.#layout.kind];
  }

  /** `events` are {nodes, title}; the view closes in on the `ringed` nodes, if there are any. */
  show(nodes, events, ringed = []) {
    this.#layout = arrange(nodes);
    this.#points = new Map(this.#layout.points.map((point) => [point.node.node, point]));
    this.#events = events.map((event) => ({ ...event, points: this.#pointsOf(event.nodes) }));
    this.#ringed = this.#pointsOf(ringed);
    this.#chosen = this.#points.get(this.#chosen?.node.node) ?? null;
    const byState = Object.groupBy(nodes, (node) => node.state);
    render(
      this.#legend,
      Object.entries(STATES)
        .filter(([state]) => byState[state] || ["normal", "event", "error"].includes(state))
        .map(([state, { word }]) => h("li", {}, glyph(state), word, h("b", {}, byState[state]?.length ?? 0))),
    );
    const { points, spacing } = this.#layout;
    if (!points.length) return render(this.#svg);
    const shown = this.#ringed.length ? around(this.#ringed, points, 2.5 * spacing) : points;
    this.#viewport.frame(boundsOf(shown), 0.6 * spacing);
  }

  #pointsOf(names) {
    return names.map((name) => this.#points.get(name)).filter(Boolean);
  }

  #draw() {
    const view = this.#viewport;
    const gap = this.#layout.spacing * view.scale;
    const radius = Math.min(9, Math.max(2.2, gap * 0.3));
    const visible = this.#layout.points.filter((point) => view.holds(point));
    const byState = Object.groupBy(visible, (point) => point.node.state);
    const trace = (points, outline, size) => points.map((point) => outline(...view.toScreen(point), size)).join("");
    const reach = Math.max(gap * 0.76, 9);
    const inEvents = this.#events.flatMap((event) => event.points).filter((point) => view.holds(point, reach));
    const areas = trace(inEvents, disc, reach);
    const cores = inEvents.filter((point) => point.node.state === "event");
    render(
      this.#svg,
      h("path.area-edge", { d: areas }),
      h("path.area", { d: areas }),
      h("path.area-core", { d: trace(cores, disc, reach * 0.8), style: `--blur: ${reach * 0.22}px` }),
      this.#grid(),
      h("path.halo", { d: trace(byState.error ?? [], disc, Math.max(radius * 2.3, 9)) }),
      h("path.ring", {
        d: trace(
          this.#ringed.filter((point) => !inEvents.includes(point)),
          disc,
          radius * 1.9,
        ),
      }),
      Object.entries(STATES).map(([state, { outline }]) => {
        // Trouble stays legible however far the view is zoomed out.
        const size = state === "normal" || state === "unchecked" ? radius : Math.max(radius, 4);
        return h(`path.mark.${state}`, { d: trace(byState[state] ?? [], outline, size) });
      }),
      h("g.names", {}, gap > 44 && visible.length <= MOST_NAMES && this.#names(visible, radius, gap)),
      h(
        "g.headings",
        {},
        this.#layout.headings.map((heading) => this.#text(heading, heading.text, -radius, -radius - 9)),
      ),
      h(
        "g.captions",
        {},
        this.#events.map((event) => this.#caption(event, reach)),
      ),
      h("path.chosen"),
    );
    this.#choose(this.#chosen);
  }

  #text(point, text, right, down) {
    const [x, y] = this.#viewport.toScreen(point);
    return h("text", { x: x + right, y: y + down }, text);
  }

  // Names of nodes in trouble go first, and a name that would cover another is left out.
  #names(points, radius, gap) {
    const taken = [];
    const letters = Math.floor(gap / 6.5);
    const calmLast = points.toSorted((a, b) => (a.node.state === "normal") - (b.node.state === "normal"));
    return calmLast.map((point) => {
      const [x, y] = this.#viewport.toScreen(point);
      const whole = nodeName(point.node);
      const name = whole.length > letters ? `${whole.slice(0, letters - 1)}…` : whole;
      const half = name.length * 3.2;
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 14)) return null;
      taken.push({ x, y, half });
      return this.#text(point, name, 0, radius * 1.9 + 11);
    });
  }

  #caption({ points, title: text }, reach) {
    if (!points.length || !text) return null;
    const { left, right, top } = boundsOf(points);
    const [x, y] = this.#viewport.toScreen({ x: (left + right) / 2, y: top });
    if (x < 0 || x > this.#viewport.width || y < 0) return null;
    const half = text.length * 3.4 + 10;
    const middle = Math.min(Math.max(x, half + 4), this.#viewport.width - half - 4);
    const base = Math.max(y - reach, 15);
    return [
      h("rect", { x: middle - half, y: base - 11, width: 2 * half, height: 22, rx: 11 }),
      h("text", { x: middle, y: base + 4 }, text),
    ];
  }

  #grid() {
    if (this.#layout.kind === "rows") return [h("path"), h("g")];
    const { width, height, scale } = this.#viewport;
    const metres = roundStep(90 / scale);
    const step = metres * scale;
    const [left, top] = this.#viewport.toScreen({ x: 0, y: 0 });
    let lines = "";
    for (let x = left % step; x < width; x += step) lines += `M${Math.round(x) + 0.5} 0V${height}`;
    for (let y = top % step; y < height; y += step) lines += `M0 ${Math.round(y) + 0.5}H${width}`;
    return [
      h("path.grid", { d: lines }),
      h(
        "g.ruler",
        {},
        h("path", { d: `M12 ${height - 15}v5h${step}v-5` }),
        h("text", { x: 18 + step, y: height - 9 }, distance(metres)),
      ),
    ];
  }

  #pointAt(event) {
    const box = this.#svg.getBoundingClientRect();
    return cheapest(this.#layout.points, (point) => {
      const [x, y] = this.#viewport.toScreen(point);
      const away = Math.hypot(event.clientX - box.left - x, event.clientY - box.top - y);
      return away < 24 ? away : Infinity;
    });
  }

  #choose(point) {
    this.#chosen = point;
    this.#svg.classList.toggle("pointing", Boolean(point));
    const [x, y] = point ? this.#viewport.toScreen(point) : [];
    this.#svg.querySelector(".chosen")?.setAttribute("d", point ? disc(x, y, 15) : "");
    if (!point) return render(this.#tip);
    const { node } = point;
    render(
      this.#tip,
      h("b", {}, nodeName(node)),
      badge(node.state, node.kind),
      node.group && h("span.aside", {}, node.group),
      nodeTags(node),
    );
    const { width } = this.#viewport;
    const half = this.#tip.offsetWidth / 2;
    this.#tip.style.left = `${Math.min(Math.max(x - half, 4), width - 2 * half - 4)}px`;
    this.#tip.style.top = `${y < 64 ? y + 22 : y - 22 - this.#tip.offsetHeight}px`;
  }

  #open(point) {
    if (point) location.hash = nodeLink(point.node.node);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#step(...ARROWS[event.key]);
    else if (event.key === "Enter") this.#open(this.#chosen);
    else if (event.key === "Escape") this.#choose(null);
    else if (event.key === "+" || event.key === "=") this.#viewport.zoom(1.6);
    else if (event.key === "-") this.#viewport.zoom(1 / 1.6);
    else if (event.key === "0") this.#viewport.reset();
    else return;
    event.preventDefault();
  }

  #step(right, down) {
    const from = this.#chosen ?? this.#viewport.centre;
    const next = cheapest(this.#layout.points, (point) => {
      const ahead = (point.x - from.x) * right + (point.y - from.y) * down;
      const aside = Math.abs((point.x - from.x) * down + (point.y - from.y) * right);
      if (!this.#chosen) return Math.hypot(ahead, aside);
      return ahead > 0 ? ahead + 2 * aside : Infinity;
    });
    if (!next) return;
    this.#viewport.reveal(next);
    this.#choose(next);
  }
}
