import { html } from "./dom.js";

const maxLines = 2000;

export function logView(title) {
  const lines = html("div", { class: "log", role: "log", "aria-live": "off", "aria-label": "Log", tabindex: 0 });
  let atEnd = true;
  lines.addEventListener("scroll", () => (atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 40));
  const scrollToEnd = () => atEnd && (lines.scrollTop = lines.scrollHeight);

  return {
    element: html("section", { class: "card" }, html("h2", {}, "Log ", html("span", { class: "muted" }, title)), lines),
    clear: () => lines.replaceChildren(),
    scrollToEnd,
    add(batch) {
      lines.append(...batch.slice(-maxLines).map((line) =>
        line.replica ? html("div", {}, html("b", { title: line.time }, line.replica), line.text) : html("div", { class: "muted" }, line.text)));
      // Keep more lines while the user has scrolled up.
      while (lines.childElementCount > (atEnd ? maxLines : 5 * maxLines)) lines.firstChild.remove();
      scrollToEnd();
    },
  };
}
