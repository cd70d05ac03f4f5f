const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (c) => c.charCodeAt(0));
const script = document.createElement("script");
script.text = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
document.head.append(script);

async function drawVisibleCharts() {
  for (const element of document.querySelectorAll(".chart:not(.js-plotly-plot)")) {
    if (element.closest("[hidden]")) continue;
    const { data, layout } = JSON.parse(element.nextElementSibling.textContent);
    // Plotly would read a number on a date axis in the reader's own time zone.
    if (layout.xaxis.type === "date") {
      for (const trace of data) trace.x = trace.x.map((time) => new Date(time).toISOString().slice(0, -1));
    }
    await Plotly.newPlot(element, data, layout, {
      responsive: true,
      displaylogo: false,
      modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
      toImageButtonOptions: { format: "svg" },
    });
  }
}

for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => {
    const choices = select.closest("section").querySelectorAll(".choice");
    choices.forEach((choice, index) => (choice.hidden = index !== select.selectedIndex));
    drawVisibleCharts();
  });
}
await drawVisibleCharts();
document.body.dataset.drawn = "true";
