// The component of dashboard/charts/graph.py. Drawing is most of what an open page costs, so a
// live update is drawn only once its chart is in sight.
(() => {
  const CONFIG = {
    // Plotly's own toolbar has a button that uploads the chart to its cloud.
    displayModeBar: false,
    showSendToCloud: false,
    displaylogo: false,
    showTips: false,
    doubleClick: false,
  };
  const PLOTLY_PATIENCE_MS = 150;
  // By element: the figure that waits to be drawn, and the view that it was last drawn for.
  const waiting = new Map();
  const drawnFor = new WeakMap();
  const h = (...parts) => React.createElement(...parts);
  let timer;
  let script;

  function view() {
    return `${location.href} ${document.documentElement.dataset.theme}`;
  }

  function isInSight(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  function draw(element) {
    const { data, layout } = waiting.get(element);
    waiting.delete(element);
    drawnFor.set(element, view());
    Plotly.react(element, data, { ...layout, autosize: true, showlegend: false }, CONFIG);
    element.removeAttribute("aria-busy");
  }

  // One chart at a time, so that the page answers a click meanwhile.
  function drawNext() {
    const elements = window.Plotly ? [...waiting.keys()] : [];
    const next = elements.find(isInSight) ?? elements.find((element) => element.ariaBusy);
    if (!next) return;
    drawSoon();
    draw(next);
  }

  function drawSoon() {
    clearTimeout(timer);
    timer = setTimeout(drawNext);
  }

  const sight = new IntersectionObserver(drawSoon);
  const size = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      const drawn = target._fullLayout;
      const change = drawn && Math.hypot(drawn.width - contentRect.width, drawn.height - contentRect.height);
      if (change > 1 && contentRect.width) Plotly.Plots.resize(target);
    }
  });

  // Names are escaped for Plotly.
  function plainText(name) {
    return name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  }

  // Plotly's own legend takes its room from the plot, and no key reaches it.
  function Legend({ traces, hidden, setHidden }) {
    const names = traces.map((trace) => trace.name);
    const entries = traces.map(({ name, line, marker, stackgroup, opacity }) => {
      const others = names.filter((each) => each !== name);
      const toggled = hidden.includes(name) ? hidden.filter((each) => each !== name) : [...hidden, name];
      const stroke = !line || stackgroup ? "area" : line.dash ?? "solid";
      const look = { "data-stroke": stroke, style: { "--colour": (line ?? marker)?.color, "--opacity": opacity } };
      const press = { onClick: () => setHidden(toggled), onDoubleClick: () => setHidden(others) };
      return h("button", { key: name, "aria-pressed": !hidden.includes(name), ...look, ...press }, plainText(name));
    });
    const title = "Click to hide a series, or twice to see it alone";
    return h("div", { className: "legend-keys", role: "group", "aria-label": "Series", title }, entries);
  }

  function Graph({ id, figure }) {
    const ref = React.useRef();
    const [hidden, setHidden] = React.useState([]);
    React.useLayoutEffect(() => {
      const element = ref.current;
      sight.observe(element);
      size.observe(element);
      return () => {
        sight.unobserve(element);
        size.unobserve(element);
        waiting.delete(element);
        window.Plotly?.purge(element);
      };
    }, []);
    React.useLayoutEffect(() => {
      const element = ref.current;
      const data = figure.data.map((trace) => ({ ...trace, visible: hidden.includes(trace.name) ? "legendonly" : true }));
      waiting.set(element, { data, layout: figure.layout });
      if (drawnFor.get(element) !== view() || isInSight(element)) element.ariaBusy = "true";
      drawSoon();
    }, [figure, hidden]);
    const traces = figure.data.filter((trace) => trace.name && trace.showlegend !== false);
    const legend = figure.layout.showlegend && h(Legend, { traces, hidden, setHidden });
    return h(React.Fragment, null, legend, h("div", { id, ref, className: "graph" }));
  }

  // Plotly holds the browser for a second as it starts. It waits until the first page has been
  // asked for, so that the server draws meanwhile, but not for a server that is still starting.
  function startPlotly() {
    const src = document.getElementById("plotly").href;
    script ??= document.head.appendChild(Object.assign(document.createElement("script"), { src, onload: drawSoon }));
  }

  window.addEventListener("load", () => setTimeout(startPlotly, PLOTLY_PATIENCE_MS));
  window.addEventListener("beforeprint", () => [...waiting.keys()].forEach(draw));
  window.carawayComponents = { Graph, plainText, startPlotly };
})();
