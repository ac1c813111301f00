// The URL is the only state. Everything here changes it, and the server draws the page from it.
(() => {
  const root = document.documentElement;
  const LOST_AFTER_MS = 20000;
  let ticks = 0;
  let timer;

  function viewer() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // The width at which frame.css enlarges the text.
    return { zone, dark: root.dataset.theme === "dark", wall: innerWidth >= 2200 };
  }

  function setTheme(theme) {
    root.dataset.theme = theme;
    localStorage.setItem("theme", theme);
    dash_clientside.set_props("viewer", { data: viewer() });
  }

  function refresh() {
    awaitAnswer();
    dash_clientside.set_props("tick", { data: ++ticks });
  }

  function refreshAfter(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      // A hidden tab needs no charts, and a redraw would break off a drag.
      if (document.hidden || document.querySelector(".dragcover")) refreshAfter(500);
      else refresh();
    }, milliseconds);
  }

  function awaitAnswer() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      root.dataset.lost = "";
      refresh();
    }, LOST_AFTER_MS);
  }

  function go(address) {
    const url = new URL(address, location.href);
    if (url.href === location.href) return refresh();
    if (url.pathname !== location.pathname) window.scrollTo(0, 0);
    root.dataset.loading = "";
    awaitAnswer();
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
    refreshed(wait) {
      refreshAfter(wait);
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
    } else if (event.key === "Tab") {
      // With their stand-ins hidden (see controls.css), drop-downs take the focus themselves.
      for (const button of document.querySelectorAll(".dash-dropdown")) button.tabIndex = 0;
    } else if (event.key === "Escape") {
      document.querySelector("details.menu[open]")?.removeAttribute("open");
    }
  });

  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light");
  window.dash_clientside = { ...window.dash_clientside, caraway: callbacks };
  window.caraway = { change, refresh, setTheme };
})();
