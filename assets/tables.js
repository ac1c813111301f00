// How table cells read. The CSV of a table holds the values themselves.
(() => {
  const GAP = "–";
  // Those of rounded_duration, in caraway/text/times.py.
  const DURATION_UNITS = [
    [259200, "d", 86400, 10],
    [10800, "h", 3600, 10],
    [600, "min", 60, 1],
    [100, "s", 1, 1],
    [-Infinity, "s", 1, 10],
  ];

  function numberText(value) {
    if (value === null || value === undefined) return GAP;
    const large = Math.abs(value) >= 100;
    const digits = large ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    return value.toLocaleString("en-US", digits);
  }

  function moneyText(value) {
    const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
    return value === null || value === undefined ? GAP : value.toLocaleString("en-US", digits);
  }

  function percentText(value) {
    return value === null || value === undefined ? GAP : `${numberText(Math.round(value * 1000) / 10)}%`;
  }

  function durationText(seconds) {
    if (seconds === null || seconds === undefined) return GAP;
    const [, unit, size, steps] = DURATION_UNITS.find(([least]) => seconds > least);
    return `${(Math.round((steps * seconds) / size) / steps).toLocaleString("en-US")} ${unit}`;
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

  // So that node2 comes before node10.
  const collator = new Intl.Collator("en", { numeric: true });
  const naturalOrder = (one, other) => collator.compare(one ?? "", other ?? "");

  window.dashAgGridFunctions = { naturalOrder, numberText, moneyText, percentText, durationText };
  window.dashAgGridComponentFunctions = { NameCell };
})();
