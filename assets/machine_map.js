// The component of dashboard/pages/slots/machine_map.py.
(() => {
  // The table below has the same links, so a keyboard need not pass through thousands of cells.
  function MachineCells({ cells, colours, page }) {
    const size = cells.length <= 24 ? "named" : cells.length <= 600 ? "large" : "small";
    const links = cells.map(([name, colour, text]) =>
      React.createElement(
        "a",
        {
          key: name,
          href: `${page}&machine=${encodeURIComponent(name)}`,
          title: `${name}: ${text}`,
          tabIndex: -1,
          "data-nav": "",
          style: { "--colour": colours[colour] },
        },
        size === "named" ? name.split(".")[0] : null,
      ),
    );
    return React.createElement("div", { className: `machine-map ${size}`, "aria-hidden": true }, links);
  }

  window.carawayMap = { MachineCells };
})();
