// The network as a map or floor plan. All nodes of one state share one path, which keeps thousands quick to draw.

import { h, render } from "../core/dom.js";
import { distance, figure, incidentLink, nodeLink, nodeName } from "../core/words.js";
import { board } from "./board.js";
import { around, arrange, boundsOf, cheapest, midpoints, roundStep } from "./geometry.js";
import { Labels } from "./labels.js";
import { STATES, badge, disc, glyph, nodeTags } from "./states.js";
import { Viewport } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TITLES = { plan: "Floor plan", map: "Map", rows: "Nodes" };
const MOST_NAMES = 150;
const MOST_TILES = 200;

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
  #board = h("div.board");
  #frame = h(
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
  );

  element = h("div.map", {}, this.#frame, this.#board, this.#legend);

  constructor() {
    this.#svg.onpointermove = (event) => this.#choose(event.buttons ? null : this.#pointAt(event));
    this.#svg.onpointerleave = this.#svg.onblur = () => this.#choose(null);
    this.#svg.onclick = (event) => this.#viewport.wasDragged || this.#click(event);
    this.#svg.onkeydown = (event) => this.#press(event);
  }

  get title() {
    return [
      h("span", {}, TITLES[this.#layout.kind]),
      !this.hasPositions && h("span.aside", {}, "Give them positions to get a map"),
    ];
  }

  get hasPositions() {
    return this.#layout.kind !== "rows";
  }

  /** `events` are {nodes}, with an id and a title for a caption; the view closes in on the `ringed` nodes, if there are any. */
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
        .map(([state, { word }]) => h("li", {}, glyph(state), word, h("b", {}, figure(byState[state]?.length ?? 0)))),
    );
    const isBoard = !this.hasPositions && nodes.length <= MOST_TILES;
    [this.#frame.hidden, this.#board.hidden] = [isBoard, !isBoard];
    // Pages that close in on some nodes show no board, since it says nothing of where they are.
    render(this.#board, isBoard && !ringed.length && board(nodes, events));
    if (isBoard) return;
    const { points, spacing } = this.#layout;
    const shown = this.#ringed.length ? around(this.#ringed, points, 2.5 * spacing) : points;
    this.#viewport.frame(boundsOf(shown), 0.6 * spacing);
  }

  #pointsOf(names) {
    return names.map((name) => this.#points.get(name)).filter(Boolean);
  }

  #draw() {
    const view = this.#viewport;
    const gap = this.#layout.spacing * view.scale;
    const radius = Math.min(9, Math.max(2, gap * 0.3));
    const visible = this.#layout.points.filter((point) => view.holds(point));
    const byState = Object.groupBy(visible, (point) => point.node.state);
    const trace = (points, outline, size) => points.map((point) => outline(...view.toScreen(point), size)).join("");
    const reach = Math.max(gap * 0.62, 9);
    const inEvents = this.#events.flatMap((event) => event.points).filter((point) => view.holds(point, reach));
    const joints = gap > 20 ? this.#events.flatMap((event) => midpoints(event.points, 1.9 * this.#layout.spacing)) : [];
    const areas = trace(inEvents.concat(joints), disc, reach);
    const cores = inEvents.filter((point) => point.node.state === "event");
    render(
      this.#svg,
      h("path.area-edge", { d: areas }),
      h("path.area", { d: areas }),
      h("path.area-core", { d: trace(cores, disc, reach * 0.95), style: `--blur: ${reach * 0.28}px` }),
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
        const isCalm = ["normal", "unchecked", "unknown"].includes(state);
        // However far the view is zoomed out, a lone fault stands out from the crowd.
        const size = isCalm || state === "event" ? radius : Math.max(radius, 4);
        const look = isCalm && radius < 3 ? ".dense" : "";
        return h(`path.mark.${state}${look}`, { d: trace(byState[state] ?? [], outline, size) });
      }),
      this.#labels(gap > 44 && visible.length <= MOST_NAMES ? visible : [], radius, gap, reach),
      h("path.chosen"),
    );
    this.#choose(this.#chosen);
  }

  // Captions of events go first, the largest foremost; then headings, then names of nodes in trouble.
  #labels(points, radius, gap, reach) {
    const view = this.#viewport;
    const labels = new Labels(view.width, view.height);
    const largestFirst = this.#events
      .filter((event) => event.title && event.points.length)
      .sort((a, b) => b.points.length - a.points.length);
    const captions = largestFirst.map(({ id, title, points }) => {
      const { left, right, top } = boundsOf(points);
      const [x, y] = view.toScreen({ x: (left + right) / 2, y: top });
      return labels.caption(title, incidentLink(id), x, y, reach);
    });
    const headings = this.#layout.headings.map((heading) => {
      const [x, y] = view.toScreen(heading);
      return labels.heading(heading.text, x - radius, y - radius - 6);
    });
    const calmLast = points.toSorted((a, b) => (a.node.state === "normal") - (b.node.state === "normal"));
    const names = calmLast.map((point) => {
      const [x, y] = view.toScreen(point);
      return labels.name(nodeName(point.node), x, y + radius * 1.9 + 11, gap);
    });
    return [h("g.names", {}, names), h("g.headings", {}, headings), h("g.captions", {}, captions)];
  }

  #grid() {
    if (!this.hasPositions) return [h("path"), h("g")];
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

  #click(event) {
    // While the pointer is captured for dragging, the event's target is the whole drawing.
    const link = document.elementFromPoint(event.clientX, event.clientY)?.dataset.link;
    if (link) location.hash = link;
    else this.#open(this.#pointAt(event));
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
