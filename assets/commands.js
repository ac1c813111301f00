// Buttons that submit a form by themselves, some after a dialog; and dragging a board's charts.
(() => {
  const LAST_ANSWER = "last answer to ";
  // Redrawing may replace the button that was pressed, which would send the focus to the top.
  const REFOCUS_MS = 5000;
  let dragged;

  function made(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function keepFocusOn(button) {
    const { command } = button.dataset;
    const observer = new MutationObserver(() => {
      if (document.activeElement !== document.body) return;
      const buttons = [...document.querySelectorAll("[data-command]")];
      const nearest = document.querySelector("#body [data-command]") ?? document.getElementById("content");
      (buttons.find((each) => each.dataset.command === command) ?? nearest).focus();
    });
    observer.observe(document.getElementById("content"), { childList: true, subtree: true });
    setTimeout(() => observer.disconnect(), REFOCUS_MS);
  }

  async function run(form, fields) {
    const { address, error } = await carawayForms.send(form, fields);
    if (error) caraway.warn(error);
    else caraway.go(address);
  }

  function ask({ title, label, submit, value, help, choices, done }, form, fields) {
    const options = [...(document.getElementById(choices)?.options ?? [])].map((option) => option.value);
    const last = sessionStorage.getItem(LAST_ANSWER + form);
    const box = made("input", { type: "text", value: options.includes(last) ? last : value, autofocus: true });
    const message = made("p", { className: "message", role: "alert" });
    const cancel = made("button", { type: "button", className: "tool", onclick: () => dialog.close() }, "Cancel");
    const ready = options.map((text) => made("button", { type: "button", className: "tool", onclick: () => answer(text) }, text));
    const content = made(
      "form",
      { className: "stack" },
      made("h2", {}, title),
      label ? made("label", {}, label, box) : "",
      help ? made("p", { className: "help" }, help) : "",
      made("div", { className: "links" }, ...ready),
      message,
      made("div", { className: "links" }, made("button", { className: "button" }, submit), cancel),
    );
    const dialog = made("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, content);

    async function answer(text) {
      const { address, error } = await carawayForms.send(form, { ...fields, text });
      message.textContent = error ?? "";
      if (error && !dialog.open) caraway.warn(error);
      if (error) return;
      sessionStorage.setItem(LAST_ANSWER + form, text.trim());
      dialog.close();
      if (done) caraway.confirm(done.replace("{}", () => text.trim()));
      caraway.go(address);
    }

    content.addEventListener("submit", (event) => {
      event.preventDefault();
      answer(box.value);
    });
    document.body.append(dialog);
    dialog.showModal();
    box.select();
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-command]");
    if (!button || button.ariaDisabled === "true") return;
    const { form, fields } = JSON.parse(button.dataset.command);
    if (button.dataset.question) return ask(JSON.parse(button.dataset.question), form, fields);
    keepFocusOn(button);
    run(form, fields);
  });

  window.addEventListener("popstate", () => document.querySelector("dialog")?.close());

  function markTarget(pin) {
    for (const each of document.querySelectorAll(".pin")) each.toggleAttribute("data-target", each === pin);
  }

  document.addEventListener("dragstart", (event) => {
    dragged = event.target.matches?.(".pin [draggable=true]") ? event.target.closest(".pin") : undefined;
    if (dragged) event.dataTransfer.setData("text/plain", dragged.dataset.pin);
  });

  document.addEventListener("dragover", (event) => {
    const pin = dragged && event.target.closest(".pin");
    if (pin) event.preventDefault();
    markTarget(pin);
  });

  document.addEventListener("drop", (event) => {
    const pin = dragged && event.target.closest(".pin");
    if (!pin) return;
    event.preventDefault();
    run("arrange", { chart: dragged.dataset.pin, onto: pin.dataset.pin });
  });

  document.addEventListener("dragend", () => {
    dragged = undefined;
    markTarget();
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && "kiosk" in document.documentElement.dataset) caraway.change({ kiosk: null });
  });
})();
