// A form sends its fields to the server, which answers with the next address or with an error.
(() => {
  let submissions = 0;
  let waiting;

  function fieldsOf(form) {
    const boxes = [...form.querySelectorAll(".field input, .field textarea, .field select")];
    return Object.fromEntries(boxes.map((box) => [JSON.parse(box.id).field, box]));
  }

  function valuesOf(form) {
    return Object.fromEntries(Object.entries(fieldsOf(form)).map(([name, box]) => [name, box.value]));
  }

  function clearErrors() {
    for (const message of document.querySelectorAll(".message")) message.remove();
    for (const box of document.querySelectorAll(".field [aria-invalid]")) box.removeAttribute("aria-invalid");
  }

  function showError(form, field, text) {
    clearErrors();
    const message = Object.assign(document.createElement("div"), { className: "message", role: "alert" });
    message.textContent = text;
    const box = fieldsOf(form)[field];
    (box?.closest(".field") ?? form).append(message);
    if (!box) return;
    box.closest("details")?.setAttribute("open", "");
    box.setAttribute("aria-invalid", "true");
    box.focus();
  }

  function closeMenu() {
    document.querySelector("details.menu[open]")?.removeAttribute("open");
  }

  // The answer is `address`, or `error` and its `field`. A later submission takes its place.
  function send(form, fields) {
    document.documentElement.dataset.submitting = "";
    dash_clientside.set_props("submission", { data: { count: ++submissions, form, fields } });
    return new Promise((resolve) => (waiting = resolve));
  }

  function answered(outcome, digests) {
    delete document.documentElement.dataset.submitting;
    waiting?.({ ...outcome, digests });
    waiting = undefined;
  }

  async function submit(form) {
    const { address, error, field, digests } = await send(form.dataset.form, valuesOf(form));
    if (error) return showError(form, field, error);
    clearErrors();
    closeMenu();
    if (form.dataset.done) caraway.confirm(form.dataset.done);
    if (form.isConnected) caraway.resend(form, digests);
    caraway.go(address);
  }

  // An answer that comes after the viewer has gone elsewhere must not pull them back.
  window.addEventListener("popstate", () => {
    waiting = undefined;
    clearErrors();
  });

  document.addEventListener("input", (event) => {
    if (event.target.closest(".field")) caraway.markEdited(event.target);
  });

  document.addEventListener("click", (event) => {
    if (event.target.matches(".form .submit")) submit(event.target.closest(".form"));
    else if (!event.target.closest("details.menu")) closeMenu();
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches(".form .field input")) submit(event.target.closest(".form"));
    else if (event.key === "Escape") closeMenu();
  });

  window.dash_clientside ??= {};
  Object.assign((dash_clientside.caraway ??= {}), { answered });
  window.carawayForms = { send, showError, valuesOf };
})();
