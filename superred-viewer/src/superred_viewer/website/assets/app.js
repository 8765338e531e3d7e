// Shows the view that the URL names, keeps it current, and handles the keyboard and the theme.
// A view takes the route, and builds all its content anew each time.

const POLL_MS = 2000;
const main = document.getElementById("view");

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

async function show(steady = false) {
  const route = currentRoute();
  watchedBefore = watched;
  const documents = (watched = new Map());
  const view = await viewFor(route)(route).catch((error) => ({
    title: "Results",
    content: failure(error),
  }));
  if (documents !== watched) return; // the reader has moved on
  document.title = `${view.title} · superred`;
  drawTrail(view.trail ?? []);
  main.toggleAttribute("data-unverified", view.experiment?.verified === false);
  const arrived = drawnPlace !== placeOf(route);
  if (arrived) main.replaceChildren();
  redraw(main, view.content, steady);
  if (arrived) arrive(route);
  const run = !steady && main.querySelector(".score-chart [aria-current]");
  if (run) run.parentNode.scrollTo({ left: run.offsetLeft - run.parentNode.clientWidth / 2 });
}

/** Shows what has changed without the reader's doing. */
function update() {
  return show(true);
}

function drawTrail(trail) {
  const above =
    site.home === "experiment" && site.hasOverview ? [["Results", "../dashboard.html"]] : [];
  const crumb = ([text, href]) => h(href ? "a" : "span", { href }, text);
  redraw(document.getElementById("trail"), [...above, ...trail].map(crumb));
}

const placeOf = ({ folder, task }) => `${folder}${task ?? ""}`;
const scrolledTo = new Map();
let drawnPlace;
let drawnTask;

/** Coming back to a list, the reader finds it as it was left. */
function arrive(route) {
  if (drawnPlace !== undefined) {
    scrollTo(0, route.task ? 0 : (scrolledTo.get(placeOf(route)) ?? 0));
    (document.getElementById(`task-${drawnTask}`) ?? main).focus({ preventScroll: true });
  }
  [drawnPlace, drawnTask] = [placeOf(route), route.task];
}

function navigate() {
  scrolledTo.set(drawnPlace, scrollY);
  show();
}

async function poll() {
  const connection = document.getElementById("connection");
  try {
    for (const address of document.hidden ? [] : [...watched.keys()]) {
      const content = await load(address);
      if (watched.has(address) && watched.get(address) !== content) {
        watched.set(address, content);
        await update();
      }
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
