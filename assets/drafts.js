// What is typed in a form with `data-draft` is kept, through redraws and reloads, until it is saved
// or discarded. Its `revision` is kept with it, so that the server knows what it was made from.
(() => {
  const keyOf = (form) => `draft ${location.pathname} ${form.dataset.draft}`;
  const draftOf = (form) => JSON.parse(sessionStorage.getItem(keyOf(form)));

  function keep(form, changes = {}) {
    if (!form?.dataset.draft) return;
    const values = { ...carawayForms.valuesOf(form), ...changes };
    // A key was pressed just as a redraw had put someone else's text there.
    if ((draftOf(form) ?? values).revision !== values.revision) return restore();
    sessionStorage.setItem(keyOf(form), JSON.stringify(values));
    form.toggleAttribute("data-unsaved", true);
  }

  function drop(form) {
    sessionStorage.removeItem(keyOf(form));
    form.removeAttribute("data-unsaved");
  }

  function restore() {
    for (const form of document.querySelectorAll("[data-draft]")) {
      const draft = draftOf(form);
      form.toggleAttribute("data-unsaved", Boolean(draft));
      for (const [name, box] of draft ? Object.entries(carawayForms.fieldsOf(form)) : []) {
        if (box.value === draft[name]) continue;
        dash_clientside.set_props(JSON.parse(box.id), { value: draft[name] });
        form.closest("details")?.setAttribute("open", "");
        caraway.markEdited(box);
      }
    }
  }

  document.addEventListener("input", (event) => keep(event.target.closest(".form")));

  document.addEventListener("click", (event) => {
    if (!event.target.matches(".draft button")) return;
    const form = event.target.closest(".form");
    drop(form);
    carawayForms.clearErrors();
    caraway.resend(form);
    caraway.refresh();
  });

  window.carawayDrafts = { draftOf, drop, keep, restore };
})();
