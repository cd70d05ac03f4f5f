// Series drawn by Plotly, which is large and so is loaded only when a page first needs it.

import { h } from "../core/dom.js";

const FLAGS = { error: ["Error", "square"], suspect: ["Suspect", "triangle-up"], event: ["Event", "diamond"] };
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "autosize" };

let loading = null;
const drawn = new Set();
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.offsetWidth) Plotly.Plots.resize(target);
});

/** Resolves to whether it loaded. After a failure, the next call tries again. */
function loadPlotly() {
  loading ??= new Promise((resolve) => {
    const onerror = ({ target }) => {
      target.remove();
      loading = null;
      resolve(false);
    };
    document.head.append(h("script", { src: "assets/plotly/plotly.min.js", onload: () => resolve(true), onerror }));
  });
  return loading;
}

// Plotly reads a few HTML tags in its labels, links among them.
const asText = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

// Plotly knows no time zones: it shows the clock time that it is given.
function localTime(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

function palette() {
  const style = getComputedStyle(document.documentElement);
  return (name) => style.getPropertyValue(`--${name}`).trim();
}

export function plotElement(small = false) {
  return h(small ? "div.plot.small" : "div.plot", { role: "img", "aria-label": "Plot" });
}

// Pages do not wait for this, so they stay live while the library loads.
async function draw(element, description, traces, layout) {
  const isLoaded = await loadPlotly();
  element.classList.toggle("failed", !isLoaded);
  if (!isLoaded) return;
  for (const old of drawn) {
    if (old.isConnected) continue;
    resizer.unobserve(old);
    Plotly.purge(old);
    drawn.delete(old);
  }
  if (!element.isConnected) return;
  const colour = palette();
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, ticklabelstandoff: 6 };
  const whole = {
    margin: { l: 44, r: 10, t: 8, b: 28 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: colour("font"), size: 12, color: colour("faint") },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("ink") } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    // On a touch screen, dragging has to scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    ...layout,
    xaxis: { ...axis, type: "date", tickangle: 0, nticks: Math.ceil(element.offsetWidth / 100) },
    yaxis: { ...axis, hoverformat: ".5~r", ...layout.yaxis },
  };
  // Redrawing would take away the figures under the pointer, so it waits until something has changed.
  const content = JSON.stringify([traces, whole]);
  if (element.content === content) return;
  element.content = content;
  element.ariaLabel = description;
  await Plotly.react(element, traces, whole, CONFIG);
  if (!drawn.has(element)) resizer.observe(element);
  drawn.add(element);
}

/** A sensor's readings against the estimate. `view` names what is on show: zooming is kept until it changes. */
export function plotReadings(element, view, { series, neighbours = [], witnesses = [], incident, nameOf, latest }) {
  const colour = palette();
  const x = series.time.map(localTime);
  const hidden = { x, mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "skip" };
  const traces = [
    { ...hidden, y: series.least },
    { ...hidden, y: series.greatest, fill: "tonexty", fillcolor: `${colour("faint")}22` },
    ...neighbours.map((neighbour, index) => ({
      x: neighbour.time.map(localTime),
      // The same as its readings while it is sound; a neighbour's own failure code would flatten the plot.
      y: neighbour.estimate,
      name: "Neighbours",
      legendgroup: "neighbours",
      legendrank: 3,
      showlegend: index === 0,
      mode: "lines",
      line: { color: `${colour("faint")}66`, width: 1 },
      // In a template, %{...} would be read as a field, so the name goes in as data.
      meta: [asText(nameOf(neighbour.node))],
      hovertemplate: "%{meta[0]}: %{y}<extra></extra>",
    })),
    {
      x: witnesses.map(({ time }) => localTime(time)),
      y: witnesses.map(({ value }) => value),
      name: "Implied",
      legendrank: 4,
      mode: "markers",
      marker: { color: colour("normal"), symbol: "circle-open", size: 8 },
      hoverinfo: "skip",
    },
    {
      x,
      y: series.estimate,
      name: "Estimate",
      legendrank: 2,
      mode: "lines",
      line: { color: colour("normal"), width: 2, dash: "5px,4px" },
    },
    {
      x,
      y: series.value,
      name: "Reading",
      legendrank: 1,
      mode: x.length > 1 ? "lines" : "markers",
      line: { color: colour("ink"), width: 2 },
    },
    ...Object.entries(FLAGS).map(([label, [name, symbol]]) => {
      const flagged = (_, index) => series.label[index] === label;
      const marker = { color: colour(label), symbol, size: 6 };
      return {
        x: x.filter(flagged),
        y: series.value.filter(flagged),
        name,
        mode: "markers",
        marker,
        hoverinfo: "skip",
      };
    }),
  ];
  const shapes = incident && x.length ? [shade(incident, x, latest, colour(incident.label))] : [];
  const description = `Readings of ${series.channel} against the estimate${neighbours.length ? " and the neighbours" : ""}`;
  draw(element, description, traces, { shapes, uirevision: view, showlegend: true });
}

// The shade stays within the readings, or it would squeeze them aside. Silence is the one thing that lies past them.
function shade(incident, times, latest, colour) {
  const last = incident.kind === "silent" ? localTime(incident.end ?? latest ?? incident.start) : times.at(-1);
  const within = (time) => [times[0], time, last].sort()[1];
  const [x0, x1] = [within(localTime(incident.start)), incident.end ? within(localTime(incident.end)) : last];
  return {
    type: "rect",
    layer: "below",
    yref: "paper",
    x0,
    x1,
    y0: 0,
    y1: 1,
    fillcolor: `${colour}14`,
    line: { width: 0 },
  };
}

/** How many nodes an incident held as time went on. */
export function plotCourse(element, incident, latest) {
  const colour = palette()(incident.label);
  const course =
    incident.open && latest ? [...incident.course, { ...incident.course.at(-1), time: latest }] : incident.course;
  const trace = {
    x: course.map(({ time }) => localTime(time)),
    y: course.map(({ nodes }) => nodes),
    name: "Nodes",
    mode: "lines",
    fill: "tozeroy",
    fillcolor: `${colour}22`,
    line: { color: colour, width: 2, shape: "hv" },
  };
  const yaxis = { rangemode: "tozero", dtick: Math.ceil(incident.node_count / 4) };
  draw(element, "Nodes affected over time", [trace], { yaxis, uirevision: incident.id });
}
