import { badge, duration, fill, html, runTime } from "./dom.js";

const phases = ["Running", "Restarting", "Pending", "Suspended", "Failed", "Succeeded"];
const pageSize = 100;

export function listView(options) {
  const jobs = new Map();
  let phase = options.get("phase") ?? "";
  let limit = pageSize;
  let sorted = [];
  let latest;

  const search = html("input", { type: "search", "aria-label": "Filter jobs", placeholder: "Filter by name, kind, namespace or reason  ( / )", value: options.get("q") ?? "", oninput: applyFilter });
  const scope = html("span", { class: "muted" });
  const chips = html("div", { class: "chips", role: "group", "aria-label": "Phase" });
  const results = html("div", {}, html("p", { class: "empty" }, "Loading…"));
  document.title = "Jobs · Trainyard";

  function applyFilter() {
    limit = pageSize;
    history.replaceState(null, "", `#/?${new URLSearchParams({ q: search.value, phase })}`);
    draw();
  }

  function renderChip(name, count) {
    const onclick = () => {
      phase = name;
      applyFilter();
    };
    return html("button", { "data-key": name || "All", "aria-pressed": String(phase === name), onclick }, name || "All", html("b", {}, String(count)));
  }

  function renderRow(job) {
    return html("tr", {},
      html("td", {}, html("a", { href: `#/${job.namespace}/${job.kind}/${job.name}`, "data-key": job.uid }, job.name)),
      !latest.scope && html("td", {}, job.namespace),
      html("td", {}, job.kind, job.backend === "sagemaker" && html("span", { class: "muted" }, " on SageMaker")),
      html("td", {}, badge(job.phase)),
      html("td", { class: "why", title: job.message }, job.message),
      [job.size ?? "", job.restarts, runTime(job), duration(job.created)].map((value) => html("td", { class: "number" }, String(value))));
  }

  function renderTable(shown) {
    const showMore = () => {
      limit += 5 * pageSize;
      draw();
    };
    const heading = (name, kind) => html("th", { scope: "col", class: kind }, name);
    return [
      html("div", { class: "card scrolls" }, html("table", {},
        html("thead", {}, html("tr", {},
          ["Name", !latest.scope && "Namespace", "Kind", "Phase", "Why"].filter(Boolean).map((name) => heading(name)),
          ["Replicas", "Restarts", "Duration", "Age"].map((name) => heading(name, "number")))),
        html("tbody", {}, shown.slice(0, limit).map(renderRow)))),
      shown.length > limit && html("button", { "data-key": "more", onclick: showMore }, `Show more (${shown.length - limit} left)`),
    ];
  }

  function renderEmptyState() {
    if (jobs.size > 0) return html("p", { class: "empty" }, "No job matches this filter.");
    if (latest.error) return "";
    return html("div", { class: "empty" },
      html("p", {}, "There are no jobs here yet. Start one, and it appears at once:"),
      html("pre", {}, "trainyard submit job.yaml"),
      latest.scope && html("p", {}, "To see all namespaces, start this page with trainyard ui -A."));
  }

  function draw() {
    if (!latest) return;
    const words = search.value.toLowerCase().split(/\s+/);
    const matching = sorted.filter((job) => words.every((word) => job.text.includes(word)));
    const shown = matching.filter((job) => !phase || job.phase === phase);
    fill(scope, latest.scope ? `in ${latest.scope}` : "in all namespaces");
    fill(chips, renderChip("", matching.length), phases.map((name) => renderChip(name, matching.filter((job) => job.phase === name).length)));
    fill(results, shown.length > 0 ? renderTable(shown) : renderEmptyState(),
      latest.hidden && !latest.error && html("p", { class: "muted" }, `You are not allowed to list: ${latest.hidden.join(", ")}.`));
  }

  return {
    url: "api/jobs",
    element: html("section", {}, html("h1", { tabindex: -1 }, "Jobs ", scope), html("div", { class: "toolbar" }, search, chips), results),
    reset: () => jobs.clear(),
    draw,
    update(update) {
      latest = update;
      for (const uid of update.removed ?? []) jobs.delete(uid);
      for (const job of update.changed ?? []) {
        job.text = [job.name, job.namespace, job.kind, job.backend, job.phase, job.reason].join(" ").toLowerCase();
        jobs.set(job.uid, job);
      }
      sorted = [...jobs.values()].sort((a, b) => (a.created === b.created ? (a.name < b.name ? -1 : 1) : a.created < b.created ? 1 : -1));
      draw();
    },
  };
}
