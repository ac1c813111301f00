// The URL is the only state. Everything here changes it, and the server draws the page from it.
(() => {
  const root = document.documentElement;
  const LOST_AFTER_MS = 20000;
  const CONFIRMATION_MS = 4000;
  let ticks = 0;
  // The parts of the screen that hold typing which has not been submitted.
  const edited = new Set();
  let shownAddress = location.pathname + location.search;
  let shownDigests = {};
  let timer;
  let isAsleep = false;
  // What last had the focus, and its part of the screen.
  let focused;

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
    dash_clientside.set_props("tick", { data: { count: ++ticks, edited: [...edited] } });
  }

  function refreshAfter(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      // A hidden tab needs no charts, but a run that nobody asks about is stopped.
      isAsleep = document.hidden && !document.querySelector(".progress progress");
      if (isAsleep) return;
      // A redraw would break off a drag.
      if (document.querySelector(".dragcover")) refreshAfter(500);
      else refresh();
    }, milliseconds);
  }

  function awaitAnswer() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      root.dataset.lost = "";
      refreshAfter(0);
    }, LOST_AFTER_MS);
  }

  function go(address) {
    const url = new URL(address, location.href);
    root.dataset.loading = "";
    if (url.href === location.href) return refresh();
    if (url.pathname !== location.pathname) window.scrollTo(0, 0);
    history.pushState(null, "", url);
    window.dispatchEvent(new PopStateEvent("popstate"));
  }

  function addressWith(changes) {
    const url = new URL(location.href);
    for (const [name, values] of Object.entries(changes)) {
      url.searchParams.delete(name);
      for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
    }
    return url.href.replaceAll("%3A", ":").replaceAll("%2C", ",");
  }

  function change(changes) {
    go(addressWith(changes));
  }

  function partOf(element) {
    return element.closest("#time, main > [id]").id;
  }

  function markEdited(field) {
    edited.add(partOf(field));
  }

  // Has the server send a control's part again, even if the address stays as it is.
  function resend(control) {
    edited.delete(partOf(control));
    dash_clientside.set_props("digests", { data: { ...shownDigests, [partOf(control)]: null } });
  }

  function say(text, role) {
    const note = Object.assign(document.createElement("p"), { textContent: text, role, onclick: () => note.remove() });
    document.getElementById("confirmation").replaceChildren(note);
    return note;
  }

  function confirm(text) {
    const note = say(text, null);
    setTimeout(() => note.remove(), CONFIRMATION_MS);
  }

  // It stays until it is dismissed, or something else is said.
  function warn(text) {
    say(`${text} `, "alert").append(Object.assign(document.createElement("button"), { className: "tool", textContent: "OK" }));
  }

  function element(id) {
    return document.getElementById(JSON.stringify(id, Object.keys(id).sort()));
  }

  // A control that a redraw removes would send a keyboard back to the top of the page.
  function restoreFocus() {
    if (!focused || focused.control.isConnected || document.activeElement !== document.body) return;
    const near = focused.part?.querySelector("a[href], button, summary, input");
    (near ?? document.getElementById("content")).focus({ preventScroll: true });
  }

  document.addEventListener("focusin", ({ target }) => {
    if (!target.closest("dialog")) focused = { control: target, part: target.closest("main > [id]") };
  });

  const callbacks = {
    describeViewer: viewer,
    refreshed({ milliseconds, address, defaultPool, page, kiosk }, digests) {
      shownDigests = digests;
      // For the style sheets. With :has() this high up, every stroke of a chart restyles the page.
      if (root.dataset.page !== page) root.dataset.page = page;
      root.toggleAttribute("data-kiosk", kiosk);
      root.toggleAttribute("data-full", new URLSearchParams(location.search).has("full"));
      if (defaultPool && address === location.pathname + location.search) {
        history.replaceState(null, "", addressWith({ pool: defaultPool }));
        return void window.dispatchEvent(new PopStateEvent("popstate"));
      }
      refreshAfter(milliseconds);
      delete root.dataset.loading;
      delete root.dataset.lost;
      requestAnimationFrame(() => {
        carawayDrafts.restore();
        restoreFocus();
        const heading = document.querySelector("h1");
        if (heading) document.title = `${heading.textContent} · Caraway`;
      });
    },
    chose(value, id) {
      const control = element(id)?.closest(".control");
      if (!control || control.dataset.shown === JSON.stringify(value)) return;
      const resets = id.resets.split(" ").filter(Boolean).map((name) => [name, null]);
      // With its last choice gone, a list may go back to the default that it showed before.
      if (!value?.length) resend(control);
      change({ ...Object.fromEntries(resets), [id.param]: value || null });
    },
  };

  // Back and Forward come here as well as `go`.
  window.addEventListener("popstate", () => {
    if (location.pathname + location.search === shownAddress) return;
    shownAddress = location.pathname + location.search;
    root.dataset.loading = "";
    edited.clear();
    awaitAnswer();
  });

  document.addEventListener("visibilitychange", () => isAsleep && refreshAfter(0));

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-nav]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // A preset discards what was typed, even where the server's form is the one that is shown.
    if (link.closest("#inputs")) resend(link);
    go(link.href);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && "full" in root.dataset) change({ full: null });
    if (event.key === "Tab") {
      // With their stand-ins hidden (see controls.css), drop-downs take the focus themselves.
      for (const button of document.querySelectorAll(".dash-dropdown")) button.tabIndex = 0;
    }
  });

  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.getItem("theme") ?? (prefersDark ? "dark" : "light");
  window.dash_clientside ??= {};
  Object.assign((dash_clientside.caraway ??= {}), callbacks);
  window.caraway = { change, confirm, go, markEdited, refresh, resend, setTheme, viewer, warn };
})();
