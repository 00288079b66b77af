import { jobView } from "./job.js";
import { listView } from "./list.js";

const error = document.getElementById("error");
let view, source;

function showError(text) {
  error.hidden = !text;
  error.textContent = text ?? "";
}

// A browser allows few connections to one server, so a hidden tab closes its connection.
function connect() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(view.url);
  let isFirstMessage, serverError;
  source.onopen = () => (isFirstMessage = true);
  source.onmessage = ({ data }) => {
    const update = JSON.parse(data);
    if (isFirstMessage) view.reset();
    isFirstMessage = false;
    if (!update.lines) showError((serverError = update.error));
    view.update(update);
  };
  source.onerror = () => {
    if (serverError && source.readyState !== EventSource.CLOSED) return;
    showError("The connection to trainyard ui is lost, so this may be out of date. If you started it again, open the new address that it printed.");
  };
}

function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const parts = path.split("/");
  const options = new URLSearchParams(query);
  if (view?.path !== path) {
    view = parts.length === 3 ? jobView(...parts) : listView(options);
    view.path = path;
    showError();
    document.getElementById("view").replaceChildren(view.element);
    view.element.querySelector("h1").focus();
  }
  view.applyOptions?.(options);
  connect();
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", connect);
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
setInterval(() => view.draw(), 1000);
route();
