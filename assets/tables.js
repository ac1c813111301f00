// How table cells read. The CSV of a table holds the values themselves.
(() => {
  const GAP = "–";

  function numberText(value) {
    if (value === null || value === undefined) return GAP;
    const large = Math.abs(value) >= 100;
    const digits = large ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    return value.toLocaleString("en-US", digits);
  }

  function percentText(value) {
    return value === null || value === undefined ? GAP : `${numberText(Math.round(value * 1000) / 10)}%`;
  }

  function durationText(seconds) {
    if (seconds === null || seconds === undefined) return GAP;
    for (const [size, unit] of [[86400, "d"], [3600, "h"], [60, "min"]]) {
      if (seconds >= 2.5 * size) return `${numberText(Math.round((10 * seconds) / size) / 10)} ${unit}`;
    }
    return `${numberText(Math.round(seconds * 10) / 10)} s`;
  }

  function NameCell({ value, data }) {
    const style = { paddingLeft: `${1.1 * (data.depth ?? 0)}rem` };
    const link = data.href && { href: data.href, "data-nav": "" };
    return React.createElement(link ? "a" : "span", { style, ...link }, value);
  }

  // The grid moves by cells, so Enter on a cell has to follow the link inside it.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches(".ag-cell")) event.target.querySelector("a")?.click();
  });

  window.dashAgGridFunctions = { numberText, percentText, durationText };
  window.dashAgGridComponentFunctions = { NameCell };
})();
