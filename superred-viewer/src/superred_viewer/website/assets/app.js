// Shows the view that the URL names, keeps it current, and handles the keyboard and the theme.
// A view takes the route and `watch`, which loads a document and shows the view anew if it changes.

const POLL_MS = 2000;
const main = document.getElementById("view");
let watched = new Map();

function viewFor(route) {
  if (route.unknown || (site.home === "overview" && (route.task || route.snapshot)))
    return unknownView;
  if (site.home === "overview") return overviewView;
  return route.task === undefined ? experimentView : taskView;
}

async function unknownView() {
  return {
    title: "Not found",
    content: blank("There is no such view", h("a", { href: link({}) }, "Go to the results")),
  };
}

async function show() {
  const route = currentRoute();
  const documents = (watched = new Map());
  const watch = async (address) => {
    documents.set(address, null); // so that a document that fails is tried again
    return documents.set(address, await load(address)).get(address);
  };
  const view = await viewFor(route)(route, watch).catch((error) => ({
    title: "Results",
    content: failure(error),
  }));
  if (documents !== watched) return; // the reader has moved on
  document.title = `${view.title} · superred`;
  drawTrail(view.trail ?? []);
  redraw(main, view.content);
  const run = main.querySelector(".score-chart [aria-current]");
  run?.parentNode.scrollTo({ left: run.offsetLeft - run.parentNode.clientWidth / 2 });
}

function drawTrail(trail) {
  const above =
    site.home === "experiment" && site.hasOverview ? [["Results", "../dashboard.html"]] : [];
  const crumb = ([text, href]) => h(href ? "a" : "span", { href }, text);
  redraw(document.getElementById("trail"), [...above, ...trail].map(crumb));
}

let shown = currentRoute();
const scrolledTo = new Map();

async function navigate() {
  const [from, to] = [shown, (shown = currentRoute())];
  const place = ({ folder, task }) => `${folder}${task ?? ""}`;
  scrolledTo.set(place(from), scrollY);
  await show();
  if (place(from) === place(to)) return;
  scrollTo(0, to.task ? 0 : (scrolledTo.get(place(to)) ?? 0));
  (document.getElementById(`task-${from.task}`) ?? main).focus({ preventScroll: true });
}

async function poll() {
  const connection = document.getElementById("connection");
  try {
    for (const [address, content] of document.hidden ? [] : watched) {
      const busy = document.activeElement.matches("select") || !getSelection().isCollapsed;
      if ((await load(address)) !== content && !busy) await show();
    }
    connection.textContent = "";
  } catch (error) {
    connection.textContent =
      error instanceof TypeError ? "The server does not answer" : "Cannot read newer results";
  }
  setTimeout(poll, POLL_MS);
}

function moveThroughRows(by) {
  const links = [...main.querySelectorAll("a.row-link")];
  links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" && event.target.id === "search")
      main.querySelector(".tasks a.row-link")?.focus();
    return;
  }
  const control = [...main.querySelectorAll("[aria-keyshortcuts]")].find(
    (e) => e.ariaKeyShortcuts === event.key,
  );
  if (control) control.matches("input") ? control.focus() : control.click();
  else if (event.key === "j" || event.key === "k") moveThroughRows(event.key === "j" ? 1 : -1);
  else if (event.key === "Escape") [...document.querySelectorAll("#trail a")].at(-1)?.click();
  else return;
  event.preventDefault();
}

function setUpTheme() {
  const { style } = document.documentElement;
  document.getElementById("theme").addEventListener("click", () => {
    const dark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    localStorage.setItem("superred-theme", style.colorScheme);
  });
  style.colorScheme = localStorage.getItem("superred-theme") ?? "";
}

addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
if (site.savedAt)
  document.getElementById("connection").append(h("span.muted", `Saved ${moment(site.savedAt)}`));
show().then(() => site.savedAt || setTimeout(poll, POLL_MS));
setUpTheme(); // last, since a browser may deny the page its storage
