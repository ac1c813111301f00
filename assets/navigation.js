// The URL is the only state. Everything here changes it, and the server draws the page from it.
(() => {
  const root = document.documentElement;
  const LOST_AFTER_MS = 15000;
  let lastAnswer = Date.now();
  let refreshes = 0;

  function viewer() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    return { zone, dark: root.dataset.theme === "dark" };
  }

  function setTheme(theme) {
    root.dataset.theme = theme;
    localStorage.setItem("theme", theme);
    dash_clientside.set_props("viewer", { data: viewer() });
  }

  function refresh() {
    dash_clientside.set_props("tick", { n_intervals: --refreshes });
  }

  function go(address) {
    const url = new URL(address, location.href);
    if (url.href === location.href) return refresh();
    if (url.pathname !== location.pathname) window.scrollTo(0, 0);
    root.dataset.loading = "";
    history.pushState(null, "", url);
    window.dispatchEvent(new PopStateEvent("popstate"));
  }

  function change(changes) {
    const url = new URL(location.href);
    for (const [name, values] of Object.entries(changes)) {
      url.searchParams.delete(name);
      for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
    }
    go(url.href.replaceAll("%3A", ":").replaceAll("%2C", ","));
  }

  function element(id) {
    return document.getElementById(JSON.stringify(id, Object.keys(id).sort()));
  }

  const callbacks = {
    describeViewer: viewer,
    refreshed() {
      lastAnswer = Date.now();
      delete root.dataset.loading;
      delete root.dataset.lost;
      requestAnimationFrame(() => {
        const heading = document.querySelector("h1");
        if (heading) document.title = `${heading.textContent} · Caraway`;
      });
    },
    chose(value, id) {
      const shown = element(id)?.closest(".control").dataset.shown;
      if (shown === undefined || shown === JSON.stringify(value)) return;
      const resets = id.resets.split(" ").filter(Boolean).map((name) => [name, null]);
      change({ ...Object.fromEntries(resets), [id.param]: value });
    },
    submitted(address) {
      if (!address) return;
      document.querySelector("details.menu[open]")?.removeAttribute("open");
      go(address);
    },
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-nav]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.href);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches(".form .field input")) {
      event.target.closest(".form").querySelector(".submit").click();
    } else if (event.key === "Escape") {
      document.querySelector("details.menu[open]")?.removeAttribute("open");
    }
  });

  setInterval(() => {
    // Browsers slow the timers of a hidden tab, which says nothing about the server.
    if (document.hidden) lastAnswer = Date.now();
    if (Date.now() - lastAnswer > LOST_AFTER_MS) root.dataset.lost = "";
  }, 1000);

  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light");
  window.dash_clientside = { ...window.dash_clientside, caraway: callbacks };
  window.caraway = { change, refresh, setTheme };
})();
