// A form sends its fields to the server, which answers with the next address or with an error.
(() => {
  const PATIENCE_MS = 60000;
  const NO_ANSWER = "Caraway did not answer, so this may not have been saved. Try again.";
  let last = Promise.resolve();
  let unanswered = 0;
  let moves = 0;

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
    if (!box) return message;
    box.closest("details")?.setAttribute("open", "");
    box.setAttribute("aria-invalid", "true");
    box.focus();
    return message;
  }

  function closeMenu() {
    document.querySelector("details.menu[open]")?.removeAttribute("open");
  }

  async function post(body) {
    try {
      const reply = await fetch(document.querySelector(".frame").dataset.forms, {
        method: "POST",
        body,
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      if (reply.ok) return await reply.json();
      // A gateway's error comes from a proxy, and a refusal has its reason.
      return { error: reply.status < 500 ? `Not saved: ${await reply.text()}` : NO_ANSWER };
    } catch {
      return { error: NO_ANSWER };
    }
  }

  // The answer is `address`, or `error` and its `field`. Submissions go one at a time, in order.
  async function send(form, fields) {
    const { pathname, search } = location;
    const body = JSON.stringify({ form, fields, pathname, search, viewer: caraway.viewer() });
    const movesBefore = moves;
    unanswered++;
    document.documentElement.dataset.submitting = "";
    const outcome = await (last = last.then(() => post(body)));
    if (!--unanswered) delete document.documentElement.dataset.submitting;
    // An answer that comes after the viewer has gone elsewhere must not pull them back.
    return moves === movesBefore ? outcome : { ...outcome, address: location.href };
  }

  // `overriding` has fields with which the server would take what it has refused as out of date.
  async function submit(form, overriding = {}) {
    const sent = carawayDrafts.draftOf(form) ?? valuesOf(form);
    const { address, error, field, override } = await send(form.dataset.form, { ...sent, ...overriding });
    if (error && !form.isConnected) return caraway.warn(error);
    if (error) {
      const message = showError(form, field, error);
      const button = { className: "tool", textContent: "Save mine over it", onclick: () => submit(form, override) };
      if (override) message.append("\n", Object.assign(document.createElement("button"), button));
      return;
    }
    clearErrors();
    closeMenu();
    if (form.dataset.done) caraway.confirm(form.dataset.done);
    // What was typed while the answer was on its way is still a draft.
    if (JSON.stringify(carawayDrafts.draftOf(form)) === JSON.stringify(sent)) carawayDrafts.drop(form);
    if (form.isConnected) caraway.resend(form);
    caraway.go(address);
  }

  window.addEventListener("popstate", () => {
    moves++;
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

  window.carawayForms = { clearErrors, fieldsOf, send, showError, valuesOf };
})();
