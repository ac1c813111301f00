// Buttons that need only the browser. Each names its action in `data-action`.
(() => {
  const PICTURE = { format: "png", width: 1100, height: 520, scale: 2 };
  const CAPTION_LINE = /\S.{0,149}(?=\s|$)|\S{150}/g;

  function frameOf(button) {
    return button.closest(".card, .small-chart");
  }

  // What a chart shows: a series that was hidden is left out.
  function shownIn(button) {
    const { data, layout } = frameOf(button).querySelector(".js-plotly-plot");
    return { data: data.filter((trace) => trace.visible === true), layout };
  }

  function titleOf(button) {
    return frameOf(button).querySelector("h2, h3").textContent;
  }

  function fileName(...words) {
    return ["caraway", ...words].join(" ").toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-");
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

  // Plotly reads markup in titles.
  function escaped(text) {
    return Object.assign(document.createElement("p"), { textContent: text }).innerHTML;
  }

  // What the page says around a chart, which a picture has to say itself.
  function captionLines(button) {
    const { subject, origin } = button.dataset;
    const verdict = button.closest(".column")?.querySelector(".verdict")?.textContent;
    const help = frameOf(button).querySelector(".help")?.textContent;
    const about = [`${origin[0].toUpperCase()}${origin.slice(1)} data: ${subject}`, verdict];
    return [about.filter(Boolean).join(". "), help ?? ""].flatMap((text) => text.match(CAPTION_LINE) ?? []);
  }

  const actions = {
    theme() {
      caraway.setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    },
    copy(button) {
      // The clipboard API needs HTTPS, which a console on a private network often lacks.
      getSelection().selectAllChildren(button.nextElementSibling);
      caraway.confirm(document.execCommand("copy") ? "Copied" : "Selected: copy it with the keyboard");
    },
    picture(button) {
      const { data, layout } = shownIn(button);
      const showlegend = frameOf(button).querySelector(".legend-keys") !== null;
      const legend = { orientation: "h", x: 0, y: 1.05, yanchor: "bottom", traceorder: "normal" };
      const lines = captionLines(button).map(escaped);
      const title = {
        ...{ text: escaped(titleOf(button)), font: { size: 16 }, x: 0.02, y: 0.96, yanchor: "top" },
        subtitle: { text: lines.join("<br>"), font: { size: 12 } },
      };
      const xaxis = { ...layout.xaxis, title: { text: layout.meta?.zone } };
      const margin = { ...layout.margin, t: 110 + 16 * lines.length, b: 70 };
      const filename = fileName(titleOf(button), button.dataset.subject);
      Plotly.downloadImage({ data, layout: { ...layout, title, xaxis, margin, legend, showlegend } }, { ...PICTURE, filename });
    },
    "export-chart"(button) {
      const { data, layout } = shownIn(button);
      const unit = layout.yaxis.tickformat?.endsWith("%") ? "ratio" : layout.yaxis.title?.text;
      const rows = data.flatMap(({ name, x, y }) => x.map((label, at) => [name ?? titleOf(button), label, y[at], unit]));
      const quoted = (text) => `"${asText({ value: carawayComponents.plainText(text) }).replaceAll('"', '""')}"`;
      const cell = (value) => (typeof value === "string" ? quoted(value) : value);
      const lines = [["series", "label", "value", "unit"], ...rows].map((row) => `${row.map(cell).join()}\r\n`);
      const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${fileName(titleOf(button))}.csv` }).click();
    },
    "export-table"(button) {
      const params = new URLSearchParams(location.search);
      const subject = ["scenario", "pool", "name"].flatMap((name) => params.getAll(name));
      dash_ag_grid.getApi(`table-${button.dataset.table}`).exportDataAsCsv({
        fileName: `${fileName(titleOf(button), ...subject).slice(0, 120)}.csv`,
        processCellCallback: asText,
        skipColumnGroupHeaders: true,
        processHeaderCallback: ({ column }) => asText({ value: column.getColDef().context.heading }),
      });
    },
    async "load-file"(button) {
      const area = button.parentElement.querySelector("textarea");
      const id = JSON.parse(area.id);
      const [file] = await chooseFiles(false);
      try {
        const value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
        dash_clientside.set_props(id, { value });
        caraway.markEdited(area);
        carawayDrafts.keep(area.closest(".form"), { [id.field]: value });
      } catch {
        carawayForms.showError(area.closest(".form"), id.field, `${file.name} is not UTF-8 text; save the file as UTF-8`);
      }
    },
    async upload(button) {
      carawayImport.upload(button.closest(".drop-zone"), await chooseFiles(true));
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (button) actions[button.dataset.action](button);
  });
})();
