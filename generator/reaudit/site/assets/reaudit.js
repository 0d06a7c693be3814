// Charts, tables that sort and filter, and the map. Without this script every page still reads.
(() => {
  const assets = new URL(".", document.currentScript.src);
  const PAGE = 50;
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  // Text enters the page only through textContent, so it stays text.
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const fetched = async (url) => {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status}`);
    return response;
  };

  // Vega loads only on a page that has a chart.
  let vega;
  const loadVega = () =>
    (vega ??= new Promise((onload, onerror) => {
      document.head.append(make("script", { src: new URL("vega.js", assets), onload, onerror }));
    }));

  // On a phone the panels get narrower, so that a whole chart fits with its text still legible.
  function slim(spec) {
    if (spec.width > 220) spec.width = 220;
    for (const inner of [spec.spec, spec.layer, spec.vconcat, spec.hconcat, spec.concat].flat()) if (inner) slim(inner);
  }

  async function draw(chart) {
    // Text takes the page's own colour, so it follows a change of scheme, and print.
    const color = "currentColor";
    const narrow = chart.clientWidth < 500;
    const size = narrow ? 11 : 12;
    const labels = { labelColor: color, titleColor: color, labelFontSize: size, titleFontSize: size, labelLimit: narrow ? 170 : 260 };
    const lines = "rgba(128, 128, 128, 0.25)";
    const config = {
      background: "transparent",
      font: getComputedStyle(chart).fontFamily,
      axis: { ...labels, titleFontWeight: "normal", gridColor: lines, domainColor: lines, tickColor: lines },
      legend: { ...labels, orient: "bottom", ...(narrow && { columns: 2 }) },
      header: { ...labels, labelFontWeight: "bold" },
      title: { color, subtitleColor: color, anchor: "start", fontSize: size + 2 },
      text: { color },
      view: { stroke: null },
    };
    try {
      const url = new URL(`charts/${chart.dataset.chart}.json`, assets);
      const [spec] = await Promise.all([fetched(url).then((response) => response.json()), loadVega()]);
      if (narrow) slim(spec);
      await vegaEmbed(chart, spec, { actions: false, renderer: "svg", config });
    } catch (error) {
      chart.textContent = "This chart could not be drawn. Its values are in the analysis’s tables.";
      // Leaving the page cancels its requests, which is no fault.
      if (chart.isConnected && !(error instanceof TypeError)) console.error(error);
    }
  }

  function parseTsv(text) {
    const rows = [[]];
    for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\n]*))([\t\n])/g)) {
      rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
      if (end === "\n") rows.push([]);
    }
    // The file marks text that a spreadsheet would run with an apostrophe.
    return rows.slice(0, -1).map((row) => row.map((cell) => cell.replace(/^'(?=\s*[=+@-])/, "")));
  }

  // A page holds a table's first rows. The rest come from its download, with every stored digit.
  async function wholeTable(list) {
    const [names, ...records] = parseTsv(await (await fetched(list.querySelector("a[download]").href)).text());
    const prefix = JSON.parse(list.dataset.prefix);
    const columns = all("th", list).map((th) => [names.indexOf(th.textContent), th.className]);
    const kept = records.filter((record) => prefix.every((value, i) => record[i] === value));
    const rank = ["q", "p"].map((name) => names.indexOf(name)).find((i) => i >= 0);
    if (rank !== undefined) kept.sort((a, b) => compare(a[rank], b[rank], 1));
    return kept.map((record) => {
      const row = make("tr");
      for (const [i, className] of columns) {
        row.append(make("td", { className, textContent: record[i].replace(/^True$/, "yes").replace(/^False$/, "no") }));
      }
      return row;
    });
  }

  const collator = new Intl.Collator(undefined, { numeric: true });
  function compare(a, b, direction) {
    if (!a || !b) return !a - !b;
    const [x, y] = [a, b].map((text) => Number(text.replace(/^< |,/g, "")));
    return direction * (Number.isNaN(x - y) ? collator.compare(a, b) : x - y);
  }

  // Gives a table or a run of cards a filter, sorting and pages. `data-list` names its facets.
  function enhance(list) {
    const body = list.querySelector("tbody") ?? list;
    let rows = all(":scope > tr, :scope > section", body);
    const total = Number(list.dataset.total ?? rows.length);
    let limit = list.dataset.total ? rows.length : PAGE;
    let loading, order;
    const query = new URLSearchParams(location.search);
    const search = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
    const facets = list.dataset.list.split(" ").filter(Boolean).flatMap((name) => {
      const values = new Set([...rows.map((row) => row.dataset[name]), ...query.getAll(name)]);
      if (values.size < 2) return [];
      const title = name === "attention" ? "Needs attention" : name[0].toUpperCase() + name.slice(1);
      const select = make("select", { name, ariaLabel: title });
      select.append(new Option(`${title}: any`, ""), ...[...values].sort().map((value) => new Option(`${title}: ${value}`, value)));
      select.value = query.get(name) ?? "";
      return [select];
    });
    const count = list.querySelector("[data-count]") ?? make("span", { role: "status" });
    const more = make("button", { className: "ra-more", textContent: "Show more" });
    const controls = make("div", { className: "ra-controls" });
    controls.append(search, ...facets, ...(count.isConnected ? [] : [count]));
    if (total > 8 || facets.length) list.prepend(controls);
    list.insertBefore(more, list.querySelector("figcaption"));

    function show() {
      const words = search.value.toLowerCase().split(/[\s_]+/);
      const matching = rows.filter((row) => {
        const text = row.textContent.toLowerCase();
        return words.every((word) => text.includes(word)) && facets.every(({ name, value }) => !value || row.dataset[name] === value);
      });
      if (order) matching.sort((a, b) => compare(a.cells[order.column].textContent, b.cells[order.column].textContent, order.direction));
      const shown = matching.slice(0, limit);
      if (body === list) {
        const kept = new Set(shown);
        for (const row of rows) row.classList.toggle("ra-hidden", !kept.has(row));
      } else body.replaceChildren(...shown);
      const found = rows.length < total ? total : matching.length;
      const of = found < total ? ` that match, out of ${total.toLocaleString("en")}` : "";
      count.textContent = `Showing ${shown.length} of ${found.toLocaleString("en")}${of}.`;
      more.classList.toggle("ra-hidden", shown.length >= found);
    }
    async function update() {
      if (rows.length < total) rows = await (loading ??= wholeTable(list));
      show();
    }

    controls.oninput = update;
    more.onclick = () => ((limit += Math.max(PAGE, limit)), update());
    all("th", list).forEach((th, column) => {
      const button = make("button", { textContent: th.textContent });
      th.replaceChildren(button);
      button.onclick = () => {
        order = { column, direction: order?.column === column ? -order.direction : 1 };
        for (const other of all("th", list)) other.ariaSort = null;
        th.ariaSort = order.direction > 0 ? "ascending" : "descending";
        update();
      };
    });
    // A link or a printer may want what is past the first page.
    list.addEventListener("ra-reveal", () => list.dataset.total || ((limit = Infinity), show()));
    show();
  }

  function trace(map) {
    const nodes = new Map(all(".ra-node", map).map((node) => [node.dataset.name, node]));
    const mark = (start) => {
      const falling = new Set(start ? [start.dataset.name] : []);
      for (const name of falling) nodes.get(name).dataset.neededBy.split(" ").forEach((next) => next && falling.add(next));
      for (const part of all(".ra-node, path", map)) part.classList.toggle("ra-falls", falling.has(part.dataset.name ?? part.dataset.from));
    };
    for (const type of ["pointerover", "focusin"]) map.addEventListener(type, (event) => mark(event.target.closest(".ra-node")));
    for (const type of ["pointerleave", "focusout"]) map.addEventListener(type, () => mark(null));
  }

  const reveal = (list) => list.dispatchEvent(new Event("ra-reveal"));
  function revealTarget() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target?.closest(".ra-hidden")) return;
    reveal(target.closest("[data-list]"));
    target.scrollIntoView();
  }

  const started = new WeakSet();
  function start() {
    for (const [selector, setUp] of [["[data-chart]", draw], ["[data-list]", enhance], [".ra-map", trace]]) {
      for (const element of all(selector).filter((element) => !started.has(element))) {
        started.add(element);
        setUp(element);
      }
    }
    revealTarget();
  }

  let unfolded = [];
  addEventListener("beforeprint", () => {
    all("[data-list]").forEach(reveal);
    unfolded = all(".ra-card details:not([open], .ra-history)");
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
  addEventListener("hashchange", revealTarget);
  if (window.document$) document$.subscribe(start);
  else start();
})();
