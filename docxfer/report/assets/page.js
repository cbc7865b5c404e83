(() => {
  const shared = JSON.parse(document.getElementById("shared").textContent);
  const actions = { export: true, source: false, compiled: false, editor: false };
  const PLOT = 190; // pixels, on a narrow screen
  const narrow = matchMedia("(max-width: 720px)");

  // A chart that was only scaled down to a phone's width could not be read, so it is drawn narrower,
  // with its labels wrapped. A heat map keeps its width, which the figures in its cells need.
  function narrowed({ columns, spec, width, layer, config }) {
    const labelExpr = "split(trim(replace(datum.label, /(.{1,20})( |$)/g, '$1\\n')), '\\n')";
    const axisYDiscrete = { labelExpr, labelLineHeight: 12, labelBaseline: "bottom", labelOffset: 2 };
    const legend = { ...config.legend, columns: 1, labelLimit: 300 };
    const isHeatMap = (spec?.layer ?? layer ?? []).some(({ mark }) => mark?.type === "rect");
    const plot = spec ? { spec: { ...spec, width: PLOT } } : width && { width: PLOT };
    return {
      ...(columns && { columns: 1 }),
      ...(isHeatMap || plot),
      config: { ...config, axisYDiscrete, legend },
    };
  }

  function draw(root) {
    for (const chart of root.querySelectorAll(".chart")) {
      const spec = { ...shared[chart.dataset.spec], datasets: shared[chart.dataset.rows] };
      if (narrow.matches) Object.assign(spec, narrowed(spec));
      // A chart can be saved from its own menu, so its file is named for the choices that it shows.
      const menus = chart.closest(".explorer")?.querySelectorAll("label") ?? [];
      const choices = [...menus].map((x) => `${x.firstChild.textContent} ${x.lastChild.value}`);
      const downloadFileName = choices.join(", ") || document.title;
      const options = { mode: "vega-lite", renderer: "svg", actions, downloadFileName };
      vegaEmbed(chart, structuredClone(spec), options);
    }
  }

  function explore(explorer) {
    const { names, numeric, choices, views, opening } = shared[explorer.dataset.content];
    const [form, view] = explorer.children;
    const menus = names.map((name) => {
      const label = form.appendChild(document.createElement("label"));
      label.appendChild(document.createElement("span")).textContent = name;
      return label.appendChild(document.createElement("select"));
    });

    // Fit each menu to those before it, keeping its value where that is still on offer.
    function settle(wanted) {
      let open = choices.map((_, index) => index);
      menus.forEach((menu, place) => {
        const options = [...new Set(open.map((index) => choices[index][place]))];
        const value = options.includes(wanted[place]) ? wanted[place] : options[0];
        if (numeric[place]) options.sort((a, b) => a.replaceAll(",", "") - b.replaceAll(",", ""));
        menu.replaceChildren(...options.map((text) => new Option(text, text, false, text === value)));
        menu.disabled = options.length < 2;
        open = open.filter((index) => choices[index][place] === value);
      });
      return open[0];
    }

    settle(choices[opening]);
    form.addEventListener("change", () => {
      view.style.minHeight = `${view.offsetHeight}px`; // so that the page does not jump
      view.innerHTML = shared[views[settle(menus.map((menu) => menu.value))]];
      draw(view);
    });
  }

  document.getElementById("untrusted")?.remove();
  document.querySelectorAll(".explorer").forEach(explore);
  draw(document);
  narrow.addEventListener("change", () => draw(document));
})();
