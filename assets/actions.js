// Buttons that need only the browser. Each names its action in `data-action`.
(() => {
  function fileName(card) {
    const title = card.querySelector("h2").textContent;
    return `caraway-${title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "")}`;
  }

  function chooseFiles(multiple) {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple });
    input.click();
    return new Promise((resolve) => input.addEventListener("change", () => resolve([...input.files])));
  }

  // A spreadsheet runs a cell that starts like a formula.
  function asText({ value }) {
    return typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  }

  async function* jsonLines(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  }

  async function upload(zone, files) {
    const [bar, report] = [zone.querySelector("progress"), zone.querySelector(".report")];
    const form = new FormData();
    for (const file of files) form.append("file", file);
    for (const input of zone.querySelectorAll(".field input")) {
      form.append(JSON.parse(input.id).field, input.value);
    }
    const say = (text, failed) => {
      report.textContent = text;
      report.classList.toggle("failed", Boolean(failed));
    };
    say("Sending…");
    bar.removeAttribute("value");
    bar.hidden = false;
    try {
      const response = await fetch(zone.dataset.address, { method: "POST", body: form });
      if (!response.ok) throw new Error(await response.text());
      for await (const step of jsonLines(response)) {
        if ("fraction" in step) bar.value = step.fraction;
        say(step.error ?? step.report ?? "Importing…", step.error);
      }
    } catch (error) {
      say(`Nothing was imported: ${error.message}`, true);
    }
    bar.hidden = true;
    caraway.refresh();
  }

  const actions = {
    theme() {
      caraway.setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    },
    copy(button) {
      // The clipboard API needs HTTPS, which a console on a private network often lacks.
      getSelection().selectAllChildren(button.nextElementSibling);
      document.execCommand("copy");
    },
    picture(button) {
      const card = button.closest(".card");
      const { data, layout } = card.querySelector(".js-plotly-plot");
      const title = { text: button.dataset.caption, x: 0.02, font: { size: 15 } };
      const xaxis = { ...layout.xaxis, title: { text: layout.meta?.zone } };
      const titled = { ...layout, title, xaxis, margin: { ...layout.margin, t: 90, b: 60 } };
      const options = { format: "png", width: 1100, height: 480, scale: 2, filename: fileName(card) };
      Plotly.downloadImage({ data, layout: titled }, options);
    },
    "export-table"(button) {
      dash_ag_grid.getApi(`table-${button.dataset.table}`).exportDataAsCsv({
        fileName: `${fileName(button.closest(".card"))}.csv`,
        processCellCallback: asText,
      });
    },
    async "load-file"(button) {
      const id = JSON.parse(button.parentElement.querySelector("textarea").id);
      const [file] = await chooseFiles(false);
      try {
        const value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
        dash_clientside.set_props(id, { value });
      } catch {
        const children = `${file.name} is not UTF-8 text; save the file as UTF-8`;
        dash_clientside.set_props({ form: id.form, part: "message" }, { children });
      }
    },
    async upload(button) {
      upload(button.closest(".drop-zone"), await chooseFiles(true));
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (button) actions[button.dataset.action](button);
  });

  for (const type of ["dragover", "drop"]) {
    document.addEventListener(type, (event) => {
      const zone = event.target.closest?.(".drop-zone");
      if (!zone) return;
      event.preventDefault();
      if (type === "drop") upload(zone, [...event.dataTransfer.files]);
    });
  }
})();
