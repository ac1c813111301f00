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
    Plotly.react(element, data, { ...layout, autosize: true }, CONFIG);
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

  function Graph({ id, figure }) {
    const ref = React.useRef();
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
      waiting.set(element, figure);
      if (drawnFor.get(element) !== view() || isInSight(element)) element.ariaBusy = "true";
      drawSoon();
    }, [figure]);
    return React.createElement("div", { id, ref, className: "graph" });
  }

  // Plotly holds the browser for a second as it starts. It waits until the first page has been
  // asked for, so that the server draws meanwhile, but not for a server that is still starting.
  function startPlotly() {
    const src = document.getElementById("plotly").href;
    script ??= document.head.appendChild(Object.assign(document.createElement("script"), { src, onload: drawSoon }));
  }

  window.addEventListener("load", () => setTimeout(startPlotly, PLOTLY_PATIENCE_MS));
  window.addEventListener("beforeprint", () => [...waiting.keys()].forEach(draw));
  window.carawayComponents = { Graph, startPlotly };
})();
