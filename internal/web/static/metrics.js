import { fill, html, svg } from "./dom.js";

const metricPattern = /(?<![\w./=?&-])([a-z][\w./-]{0,39})=(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|-?inf)(?=$|[\s,;)\]%|])/gi;
const counters = ["step", "global_step", "iteration", "iter", "epoch"];
const [maxMetrics, maxPoints, width, height] = [12, 1000, 320, 110];

const format = (value) => (Number.isInteger(value) && Math.abs(value) < 1e7 ? String(value) : String(Number(value.toPrecision(4))));

// metricsView draws what the job prints as name=value, against the line's step or else its time.
export function metricsView() {
  const metrics = new Map();
  const charts = html("div", { class: "charts" });
  const hint = html("p", { class: "muted" }, "Print lines such as step=10 loss=0.25, and their curves appear here.");

  function parseLine(line) {
    const values = new Map([...line.text.matchAll(metricPattern)].map(([, name, value]) => [name, Number(value)]));
    const counter = counters.find((name) => values.has(name));
    for (const [name, value] of values) {
      if (counters.includes(name) || name === "rank") continue;
      // Evict a name with few values, such as a setting that was printed once.
      if (!metrics.has(name) && metrics.size >= 10 * maxMetrics) metrics.delete([...metrics].find(([, metric]) => metric.count < 3)?.[0]);
      if (!metrics.has(name) && metrics.size < 10 * maxMetrics) metrics.set(name, { counter, series: new Map(), epochs: new Map(), count: 0 });
      const metric = metrics.get(name);
      if (!metric || metric.counter && !values.has(metric.counter)) continue;
      // Record NaN and infinity too, so that a diverged run does not show its last finite value.
      metric.last = value;
      let x = metric.counter ? values.get(metric.counter) : new Date(line.time).getTime();
      if (!Number.isFinite(value) || !Number.isFinite(x)) continue;
      let points = metric.series.get(line.replica) ?? [];
      if (metric.counter && metric.counter !== "epoch" && values.has("epoch")) {
        // If steps restart in each epoch, offset them by the end of the previous epoch.
        const epoch = `${line.replica} ${Math.floor(values.get("epoch"))}`;
        const end = points.at(-1)?.[0] ?? -1;
        if (!metric.epochs.has(epoch)) metric.epochs.set(epoch, x > end ? 0 : end + 1);
        x += metric.epochs.get(epoch);
      }
      // After a restart from a checkpoint, drop the later points.
      while (points.length > 0 && points.at(-1)[0] > x) points.pop();
      if (points.length >= maxPoints) points = points.filter((_, i) => i % 2 === 0);
      points.push([x, value]);
      metric.series.set(line.replica, points);
      metric.count = Math.max(metric.count, points.length);
    }
  }

  function renderChart([name, metric]) {
    const all = [...metric.series.values()].flat();
    const [[left, right], [low, high]] = [0, 1].map((axis) => all.reduce(([min, max], point) => [Math.min(min, point[axis]), Math.max(max, point[axis])], [Infinity, -Infinity]));
    const scale = (value, from, to) => (to > from ? (value - from) / (to - from) : 0.5);
    const formatPoint = ([x, y]) => `${(width * scale(x, left, right)).toFixed(1)},${(4 + (height - 8) * (1 - scale(y, low, high))).toFixed(1)}`;
    const formatX = (x) => (metric.counter ? `${metric.counter} ${format(x)}` : new Date(x).toLocaleTimeString());
    return html("figure", {},
      html("figcaption", {}, name, html("b", {}, Number.isFinite(metric.last) ? format(metric.last) : "not finite")),
      html("div", { class: "axis y" }, html("span", {}, format(high)), html("span", {}, format(low))),
      svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `${name}, between ${format(low)} and ${format(high)}` },
        [...metric.series].map(([replica, points]) => svg("polyline", { points: points.map(formatPoint).join(" ") }, svg("title", {}, replica)))),
      html("div", { class: "axis x" }, html("span", {}, formatX(left)), html("span", {}, formatX(right))));
  }

  function draw() {
    const curves = [...metrics].filter(([, metric]) => metric.count > 1).slice(0, maxMetrics);
    fill(charts, curves.map(renderChart));
    hint.hidden = curves.length > 0;
  }

  return {
    element: html("section", { class: "card" }, html("h2", {}, "Metrics"), hint, charts),
    clear() {
      metrics.clear();
      draw();
    },
    add(lines) {
      lines.filter((line) => line.replica).forEach(parseLine);
      draw();
    },
  };
}
