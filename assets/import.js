// Sends chosen or dropped files to the address of the page's import box, and reports on them.
(() => {
  const root = document.documentElement;

  async function* jsonLines(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  }

  // A name that stayed would make the next files join this pool.
  function finish(zone, report, href) {
    for (const input of zone.querySelectorAll("input")) dash_clientside.set_props(JSON.parse(input.id), { value: "" });
    const link = Object.assign(document.createElement("a"), { href, textContent: "Open the pool" });
    link.dataset.nav = "";
    report.append(" ", link);
  }

  async function upload(zone, files) {
    const [bar, report] = [zone.querySelector("progress"), zone.querySelector(".report")];
    const form = new FormData();
    for (const file of files) form.append("file", file);
    for (const [name, value] of Object.entries(carawayForms.valuesOf(zone))) form.append(name, value);
    const say = (text, failed) => {
      report.textContent = text;
      report.classList.toggle("failed", Boolean(failed));
    };
    zone.closest("details").open = true;
    zone.scrollIntoView({ block: "nearest" });
    say("Sending…");
    bar.removeAttribute("value");
    bar.hidden = false;
    try {
      const response = await fetch(zone.dataset.address, { method: "POST", body: form });
      if (!response.ok) throw new Error(await response.text());
      for await (const step of jsonLines(response)) {
        if ("fraction" in step) bar.value = step.fraction;
        say(step.error ?? step.report ?? "Importing…", step.error);
        if (step.address) finish(zone, report, step.address);
      }
    } catch (error) {
      say(`Nothing was imported: ${error.message}`, true);
    }
    bar.hidden = true;
    caraway.refresh();
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const zone = document.querySelector(".drop-zone");
      if (!zone || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      root.toggleAttribute("data-dragging", type === "dragover");
      if (type === "drop") upload(zone, [...event.dataTransfer.files]);
    });
  }

  window.carawayImport = { upload };
})();
