// Keeps the page up to date. The server streams the content of the page's own URL whenever it changes.
import { morphChildren } from "./morph.js";
import { confineToPanel } from "./panel.js";

// The server sends an event every five seconds.
const longestSilence = 12_000;
const retryDelay = 2000;
const typingDelay = 250;

const content = /** @type {HTMLElement} */ (document.getElementById("content"));
// A "still" page keeps its content, and a "waiting" one stands in for a page that could not be made during an outage.
const kind = document.body.dataset.page;
/** @type {EventSource | undefined} */
let stream;
let reconnecting = 0;
let typing = 0;
/** @type {(() => void) | undefined} What to do once the next content is shown. */
let onShown;
/** The id of the link that opened the panel. */
let opener = "";

function disconnect() {
  stream?.close();
  clearTimeout(reconnecting);
}

function connect() {
  disconnect();
  // A browser allows six connections to a host, so a tab in the background closes its stream.
  if (document.hidden) return;
  stream = new EventSource(kind === "still" ? "/contact" : location.href);
  expectNews();
  stream.addEventListener("page", (event) => {
    expectNews();
    if (kind === "waiting") reload();
    else if (kind === "streamed") show(JSON.parse(event.data));
  });
  stream.addEventListener("stale", (event) => showStale(JSON.parse(event.data)));
  stream.addEventListener("alive", expectNews);
  stream.addEventListener("signedout", reload);
  stream.addEventListener("error", lose);
}

function expectNews() {
  clearTimeout(reconnecting);
  reconnecting = setTimeout(lose, longestSilence);
}

// This never sends a form again, as location.reload() would.
function reload() {
  disconnect();
  history.replaceState(null, "", location.pathname + location.search);
  location.replace(location.href);
}

/** @param {string} reason It is empty while the cluster answers. */
function showStale(reason) {
  document.getElementById("stale-reason")?.replaceChildren(reason);
  document.body.dataset.stream = reason ? "stale" : "live";
  content.removeAttribute("aria-busy");
}

function lose() {
  disconnect();
  content.removeAttribute("aria-busy");
  document.body.dataset.stream = "lost";
  reconnecting = setTimeout(connect, retryDelay);
}

/** @param {string} html The server has escaped all text in it. */
function show(html) {
  const focused = document.activeElement;
  morphChildren(content, new DOMParser().parseFromString(`<!doctype html><body>${html}`, "text/html").body);
  confineToPanel();
  if (focused?.id && document.activeElement !== focused) focus(focused.id);
  content.removeAttribute("aria-busy");
  onShown?.();
  onShown = undefined;
}

/** @param {string} id */
function focus(id) {
  document.getElementById(id)?.focus({ preventScroll: true });
}

/** @param {string} id */
function reveal(id) {
  document.getElementById(id)?.scrollIntoView();
  focus(id);
}

/** @param {() => void} [then] */
function showLocation(then) {
  content.setAttribute("aria-busy", "true");
  onShown = then;
  connect();
}

function resetForms() {
  for (const form of content.querySelectorAll("form")) form.reset();
}

/**
 * Follows a link to another state of this page, without losing the user's place.
 * @param {Element} link
 * @returns {boolean} False if the link leads to another page.
 */
function follow(link) {
  const target = new URL(link.getAttribute("href") ?? "", location.href);
  if (target.pathname !== location.pathname) return false;
  const selected = target.searchParams.get("object");
  const selects = selected !== new URL(location.href).searchParams.get("object");
  if (selects && selected) opener = link.id;
  history.pushState(null, "", target);
  showLocation(() => {
    resetForms();
    if (selects) focus(selected ? "panel" : opener);
    if (target.hash) reveal(target.hash.slice(1));
  });
  return true;
}

/** @param {HTMLFormElement} form */
function filter(form) {
  clearTimeout(typing);
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (value) query.append(name, String(value));
  }
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  showLocation();
}

/**
 * @param {Event} event
 * @param {string} tag
 * @returns {Element | null} The link or form around the event's target, if it is marked as staying on the page.
 */
function staying(event, tag) {
  return event.target instanceof Element ? event.target.closest(`${tag}[data-stay]`) : null;
}

content.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.id === "back") history.back();
  const link = staying(event, "a");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) && follow(link)) event.preventDefault();
});
content.addEventListener("submit", (event) => {
  const form = staying(event, "form");
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  filter(form);
});
content.addEventListener("input", (event) => {
  const form = staying(event, "form");
  if (!(form instanceof HTMLFormElement)) return;
  clearTimeout(typing);
  typing = setTimeout(() => filter(form), typingDelay);
});
document.addEventListener("keydown", (event) => {
  const close = document.getElementById("close");
  if (event.key === "Escape" && close) follow(close);
});
document.addEventListener("visibilitychange", connect);
addEventListener("popstate", () => showLocation(resetForms));
addEventListener("resize", confineToPanel);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", (event) => event.persisted && connect());
confineToPanel();
connect();
