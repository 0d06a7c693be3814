// Draws the charts. Vega loads only on a page that has one.
(() => {
  const assets = new URL(".", document.currentScript.src);
  let vega;

  const loadVega = () =>
    (vega ??= new Promise((onload, onerror) => {
      const src = new URL("vega.js", assets);
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    }));

  function theme() {
    const { color, fontFamily } = getComputedStyle(document.querySelector(".md-typeset") ?? document.body);
    const labels = { labelColor: color, titleColor: color, labelFontSize: 12, titleFontSize: 12 };
    const lines = "rgba(128, 128, 128, 0.25)";
    return {
      background: "transparent",
      font: fontFamily,
      axis: { ...labels, titleFontWeight: "normal", labelLimit: 260, gridColor: lines, domainColor: lines, tickColor: lines },
      legend: { ...labels, orient: "bottom", labelLimit: 260 },
      header: { ...labels, labelFontWeight: "bold" },
      title: { color, subtitleColor: color, anchor: "start", fontSize: 14 },
      text: { color },
      view: { stroke: null },
    };
  }

  async function draw(figure) {
    if (!/^[0-9a-f]+$/.test(figure.dataset.chart)) return;
    const url = new URL(`charts/${figure.dataset.chart}.json`, assets);
    const [spec] = await Promise.all([fetch(url).then((response) => response.json()), loadVega()]);
    await vegaEmbed(figure, spec, { actions: false, renderer: "svg", config: theme() });
  }

  const drawAll = () => document.querySelectorAll("[data-chart]").forEach(draw);
  if (window.document$) document$.subscribe(drawAll);
  else drawAll();
  new MutationObserver(drawAll).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
})();
