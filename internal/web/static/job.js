import { badge, duration, fill, html, runTime } from "./dom.js";
import { logView } from "./log.js";
import { metricsView } from "./metrics.js";

const states = ["Failed", "Restarting", "Waiting", "Starting", "Terminating", "Running", "Stopped", "Succeeded"];
const marks = { Failed: "×", Succeeded: "✓", Starting: "·", Restarting: "↻", Terminating: "–" };

export function jobView(namespace, kind, name) {
  let detail, selectedReplica, renderedDetail;
  const [phase, overview, cause, timeline, replicas] = ["span", "div", "div", "div", "div"].map((tag) => html(tag));
  const logTitle = html("span");
  const log = logView(logTitle);
  const metrics = metricsView();
  const body = html("div", { hidden: true }, cause, timeline, replicas, metrics.element, log.element);
  const path = `${namespace}/${kind}/${name}`;
  const linkTo = (replica) => `#/${path}` + (replica ? `?${new URLSearchParams({ replica })}` : "");
  document.title = `${name} · Trainyard`;

  function drawCause() {
    const failures = detail.failures ?? [];
    const last = failures.at(-1);
    const current = detail.phase === "Failed" || detail.phase === "Restarting";
    const renderLogTail = (failure) => failure.logTail && html("pre", { tabindex: 0, "data-key": failure.time }, failure.logTail);
    const renderTime = (failure) => html("span", { class: "muted" }, new Date(failure.time).toLocaleString());
    fill(cause, last && html("section", { class: `card cause ${current ? "Failed" : "Pending"}` },
      html("h2", {}, current ? "First failure " : "Recovered from ", renderTime(last)),
      html("p", {}, last.summary),
      renderLogTail(last),
      failures.length > 1 && html("h3", {}, "Earlier"),
      failures.slice(0, -1).reverse().map((failure) => html("p", {}, renderTime(failure), " ", failure.summary))));
  }

  function drawTimeline() {
    const spans = detail.timeline;
    const time = (value) => (value ? new Date(value).getTime() : Date.now());
    const [start, end] = [time(spans[0].from), time(spans.at(-1).to)];
    const toPercent = (value) => Math.min(100, Math.max(0, (100 * (time(value) - start)) / Math.max(1, end - start)));
    const label = (span) => `${span.phase === "Pending" ? "Waiting" : span.phase} ${duration(span.from, span.to)}`;
    fill(timeline, html("section", { class: "card" },
      html("h2", {}, "Timeline"),
      html("div", { class: "timeline", "aria-hidden": "true" },
        spans.map((span) => html("span", { class: span.phase, title: label(span), style: { flexGrow: Math.round(10 * (toPercent(span.to) - toPercent(span.from))) + 1 } })),
        (detail.failures ?? []).map((failure) => html("i", { title: failure.summary, style: { left: `${toPercent(failure.time).toFixed(1)}%` } }))),
      html("ol", { class: "legend" }, spans.map((span) => html("li", { class: span.phase }, label(span))),
        detail.ended && html("li", { class: detail.phase }, detail.phase))));
  }

  // The grid is one stop for Tab, and the arrow keys move within it.
  function moveFocus(event) {
    const cells = [...event.currentTarget.children];
    const perRow = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow }[event.key];
    if (!step) return;
    event.preventDefault();
    cells[cells.indexOf(event.target) + step]?.focus();
  }

  function drawReplicas() {
    const all = detail.replicas ?? [];
    if (renderedDetail === detail) return;
    renderedDetail = detail;
    const small = all.length > 48;
    const cell = (replica) => {
      const label = [replica.name, replica.state, replica.reason, replica.node && `on ${replica.node}`].filter(Boolean).join(" · ");
      return html("a", {
        class: replica.state, href: linkTo(replica.name), title: label, "aria-label": label, "data-key": replica.name,
        "aria-current": replica.name === selectedReplica && "true", tabindex: replica.name === (selectedReplica ?? all[0].name) ? 0 : -1,
      }, small ? marks[replica.state] : replica.name);
    };
    const counts = states.map((state) => [state, all.filter((replica) => replica.state === state).length]).filter(([, count]) => count > 0);
    fill(replicas, all.length > 0 && html("section", { class: "card" },
      html("h2", {}, "Replicas ", html("span", { class: "muted" }, "select one to see its log")),
      html("div", { class: small ? "grid small" : "grid", onkeydown: moveFocus }, all.map(cell)),
      html("ul", { class: "legend" }, counts.map(([state, count]) => html("li", { class: state }, `${count} ${state}`)))));
  }

  function draw() {
    body.hidden = !detail;
    if (!detail) return [phase, overview].forEach((part) => fill(part));
    const elapsed = runTime(detail);
    const repeatsCause = detail.phase === "Failed" && detail.failures && detail.message.endsWith(detail.failures.at(-1).summary);
    fill(phase, badge(detail.phase));
    fill(overview,
      html("p", { class: "muted" }, [
        `${detail.kind} in ${detail.namespace}`, detail.remote && `${detail.remote} on SageMaker`, detail.reason,
        elapsed && `${detail.ended ? "ran for" : "running for"} ${elapsed}`, `attempt ${detail.attempt}`,
        detail.restarts > 0 && `restarts: ${detail.restarts}`, detail.retries > 0 && `retries spent: ${detail.retries}`,
      ].filter(Boolean).join(" · ")),
      !repeatsCause && html("p", {}, detail.queue ?? detail.message),
      (detail.warnings ?? []).map((warning) => html("p", { class: "card cause Pending" }, warning)));
    drawCause();
    drawTimeline();
    drawReplicas();
  }

  const view = {
    element: html("section", {}, html("a", { href: "#/" }, "← All jobs"), html("h1", { tabindex: -1 }, name, " ", phase), overview, body),
    draw,
    applyOptions(options) {
      selectedReplica = options.get("replica") ?? undefined;
      view.url = `api/jobs/${[namespace, kind, name].map(encodeURIComponent).join("/")}` + (selectedReplica ? `?${new URLSearchParams({ replica: selectedReplica })}` : "");
      fill(logTitle, selectedReplica && [`of ${selectedReplica} `, html("a", { href: linkTo() }, "show all")]);
    },
    reset() {
      log.clear();
      metrics.clear();
    },
    update(update) {
      if (update.lines) {
        log.add(update.lines);
        metrics.add(update.lines);
      } else {
        detail = update.detail;
        draw();
        log.scrollToEnd();
      }
    },
  };
  return view;
}
