// One zoom and one crosshair for all the time charts of a page.
(() => {
  const listening = new WeakSet();

  function timeCharts() {
    return [...document.querySelectorAll(".js-plotly-plot")].filter((plot) => plot.layout?.meta);
  }

  // Axis text is the page's zone with no offset written, so it is read as UTC and shifted back.
  function epoch(plot, text) {
    const [day, clock = "00:00"] = text.split(/[ T]/);
    return Date.parse(`${day}T${clock}Z`) / 1000 - plot.layout.meta.offset;
  }

  function spelled(seconds) {
    return new Date(seconds * 1000).toISOString().replace(".000", "");
  }

  function zoomed(plot, change) {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
    const [from, to] = plot.layout.xaxis.range.map((text) => epoch(plot, text));
    caraway.change({ from: spelled(Math.floor(from)), to: spelled(Math.ceil(to)) });
  }

  function drawCrosshair(fraction) {
    for (const plot of timeCharts()) {
      const card = plot.closest(".card");
      card.classList.toggle("crossed", fraction !== null);
      if (fraction === null) continue;
      const area = plot.querySelector(".nsewdrag").getBoundingClientRect();
      const box = card.getBoundingClientRect();
      card.style.setProperty("--cross-x", `${area.left - box.left + fraction * area.width}px`);
      card.style.setProperty("--cross-top", `${area.top - box.top}px`);
      card.style.setProperty("--cross-height", `${area.height}px`);
    }
  }

  document.addEventListener("pointermove", (event) => {
    const plot = event.target.closest?.(".js-plotly-plot");
    if (!plot?.layout?.meta || !event.target.matches(".nsewdrag")) return drawCrosshair(null);
    const area = event.target.getBoundingClientRect();
    drawCrosshair((event.clientX - area.left) / area.width);
  });

  document.addEventListener("pointerdown", (event) => {
    const plot = event.target.closest(".js-plotly-plot");
    if (!plot?.layout?.meta || listening.has(plot)) return;
    listening.add(plot);
    plot.on("plotly_relayout", (change) => zoomed(plot, change));
    plot.on("plotly_doubleclick", () => caraway.change({ from: null, to: null }));
  });
})();
