// The sortable table, the bars against the floor, and the trends.

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const words = new Intl.Collator("en", { numeric: true });
      const isText = column === 0 || column === headers.length - 1;
      const order = (a, b) => {
        if (isText) return sign * words.compare(a, b);
        const [x, y] = [parseFloat(a), parseFloat(b)];
        return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y); // blanks last
      };
      const rows = [...table.tBodies[0].rows];
      rows.sort((a, b) => order(a.cells[column].textContent, b.cells[column].textContent));
      fill(table.tBodies[0], {}, rows);
    });
  });
}

function floorBars(summaries) {
  const peers = distinct(summaries.flatMap((summary) => summary[6].map(([peer]) => peer))).sort();
  const rows = summaries.map(([workload, , time, untuned, stock, floor, others]) => ({
    workload,
    time: time / floor,
    marks: [
      ["default", untuned / floor, "default"],
      ["stock", stock / floor, "stock"],
      ...others.map(([peer, us]) => [peerKind(peers.indexOf(peer)), us / floor, peer]),
    ].filter(([, ratio]) => ratio > 0),
  }));
  const marked = new Map(rows.flatMap((row) => row.marks.map(([kind, , name]) => [name, kind])));
  const x = logScale([1, ...rows.flatMap((row) => [row.time, ...row.marks.map(([, ratio]) => ratio)])], 320, 1060);
  const bottom = rows.length * 22 + 6;
  const drawRow = (row, index) => {
    const y = index * 22 + 14;
    const bar = { class: "bar", x: Math.min(x(1), x(row.time)), width: Math.abs(x(row.time) - x(1)) + 1 };
    return [
      fill(label(0, y, clipped(row.workload, 36)), {}, [svg("title", {}, row.workload)]),
      label(308, y, times(row.time), "end"),
      svg("rect", { ...bar, y: y - 6, height: 12 }),
      row.marks.map(([kind, ratio, name]) => mark(kind, x(ratio), y, `${name}: ${times(ratio)} the floor`)),
    ];
  };
  return [
    note("The floor is a copy of as many bytes. Shorter is better; the scale is logarithmic."),
    legend([
      [svg("rect", { class: "bar", x: -8, y: -5, width: 16, height: 10 }), "selected"],
      ...[...marked].map(([name, kind]) => [mark(kind, 0, 0, name), name]),
    ]),
    html("div", { class: "scroll" },
      chart(1080, bottom + 24, "Times as multiples of the copy floor", xAxis(x, 0, bottom, "×"), rows.map(drawRow),
        svg("line", { class: "limit", x1: x(1), x2: x(1), y1: 0, y2: bottom }))),
  ];
}

// Each series is drawn against its first time, and on no tighter a scale than ±10%, so that noise looks flat.
function trendFigure(points, [workload, ...values]) {
  const known = values.map((time, index) => ({ time, index })).filter(({ time }) => time > 0);
  if (known.length === 0) return null;
  const first = known[0].time;
  const last = known[known.length - 1].time;
  const y = logScale([first / 1.1, first * 1.1, ...known.map(({ time }) => time)], 76, 4);
  const x = (index) => 8 + (index / (points.length - 1)) * 234;
  const percent = Math.round(1000 * (last / first - 1)) / 10;
  const change = `${percent >= 0 ? "+" : ""}${percent.toFixed(1)}%`;
  const dot = ({ time, index }) =>
    svg("circle", { class: "bar", cx: x(index), cy: y(time), r: 3.5 },
      svg("title", {}, `${short(time)} µs: ${points[index].filter(Boolean).join(", ")}`));
  return html("figure", {},
    html("figcaption", {}, html("b", {}, workload), html("br"), `${short(first)} → ${short(last)} µs, ${change}`),
    chart(250, 80, `${workload} over ${points.length} results`,
      svg("line", { class: "grid", x1: 0, x2: 250, y1: y(first), y2: y(first) }),
      svg("polyline", { class: "line", points: known.map(({ time, index }) => `${x(index)},${y(time)}`).join(" ") }),
      known.map(dot)));
}

function trendCharts({ points, series }) {
  return [
    note(`${points.length} results, from ${points[0][0]} to ${points[points.length - 1][0]}. Lower is faster.`),
    html("div", { class: "multiples" }, series.map((one) => trendFigure(points, one))),
  ];
}

function drawReport(data) {
  const several = document.querySelectorAll("section").length > 1;
  const section = (kind, title, device, content) => {
    const heading = html("h2", {}, several ? `${title}: ${device}` : title);
    document.querySelector("main").append(html("section", { class: kind }, heading, content));
  };
  document.querySelectorAll(".summaries").forEach(makeSortable);

  const timed = data.summaries.filter(([, , time, , , floor]) => time > 0 && floor > 0);
  for (const [device, summaries] of groupBy(timed, (summary) => summary[1])) {
    section("bars", "Distance from the floor", device, floorBars(summaries));
  }
  for (const trend of data.trends) section("trend", "Trend", trend.device, trendCharts(trend));
  const swept = data.sweeps.filter((sweep) => sweep.candidates.length > 0);
  for (const [device, sweeps] of groupBy(swept, (sweep) => sweep.device)) {
    section("sweeps", "Sweeps", device, sweeps.map((sweep, index) => sweepDetails(data, sweep, index === 0)));
  }
}
