// Where documents come from (the page itself, or its server), and what a URL means.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const site = embedded("site");
const saved = embedded("saved");
const fetched = new Map();
const lateArrivals = new Map();
let watched = new Map(); // the documents of the view that is shown, which are kept current
let watchedBefore = new Map();

/** The document is neither in this saved page nor within its reach. */
class NeedsServer extends Error {}

// A running experiment saves its pages again and again. If that has stopped, so has the experiment.
if (Date.now() > Date.parse(site.staleAt)) {
  const overview = saved["experiments.json?overview"];
  for (const card of overview?.experiments ?? [saved["manifest.json?experiment"]])
    if (card.status === "in_progress") Object.assign(card, { status: "interrupted", stale: true });
}

/** The document at `address`. While it is unchanged, it is the same object. */
async function load(address) {
  if (Object.hasOwn(saved, address)) return saved[address];
  if (location.protocol === "file:" || (site.savedAt && address.includes("?")))
    throw new NeedsServer();
  const known = fetched.get(address);
  const response = await fetch(address, {
    headers: known?.tag ? { "If-None-Match": known.tag } : {},
  });
  if (response.status === 304) return known.content;
  if (!response.ok) throw site.savedAt ? new NeedsServer() : new Error(await response.text());
  const content = await response.json();
  fetched.set(address, { content, tag: response.headers.get("ETag") });
  return content;
}

/** Loads a document that the view needs, and shows the view anew whenever it changes. */
async function watch(address) {
  const documents = watched.set(address, watchedBefore.get(address));
  return documents.set(address, documents.get(address) ?? (await load(address))).get(address);
}

/**
 * Draws a document that is slow to make, once it has arrived. The view does not wait for it, and
 * it is loaded again only for another `version`.
 */
function whenLoaded(address, version, draw, drawFailure = failure) {
  if (Object.hasOwn(saved, address)) return draw(saved[address]);
  const known = lateArrivals.get(address) ?? {};
  if (known.version !== version) {
    lateArrivals.set(address, { ...known, version });
    load(address)
      .then(
        (content) => lateArrivals.set(address, { version, content }),
        (error) => lateArrivals.set(address, { version, error }),
      )
      .then(update);
  }
  return known.error ? drawFailure(known.error) : known.content && draw(known.content);
}

/** The address of a view of an experiment, which only `superred serve` or the saved page has. */
const viewAddress = (route, name) => `${route.folder}manifest.json?${name}`;

/** Stored names are data too: they must not lead to another host or view. */
const relative = (path) => path.split("/").filter(Boolean).map(encodeURIComponent).join("/");

const ROUTE = /^(?:\/(previous_\d+))?(?:\/task\/(\d+)(?:\/run\/(\d+))?)?\/?$/;

/** Reads #/previous_01/task/3/run/2?outcome=breached, each part of which may be left out. */
function currentRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  const [known, snapshot, task, run] = ROUTE.exec(path) ?? [];
  return {
    unknown: known === undefined,
    snapshot,
    folder: snapshot ? `${snapshot}/` : "",
    task: task && Number(task),
    run: run && Number(run),
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

function link({ snapshot, task, run, options = {} }) {
  const path = [snapshot, task && `task/${task}`, task && run && `run/${run}`].filter(Boolean);
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  return `#/${path.join("/")}${query.size ? `?${query}` : ""}`;
}

/** Changes options in the URL without adding to the history, and shows the view anew. */
function change(options) {
  const route = currentRoute();
  Object.assign(route.options, options);
  history.replaceState(null, "", link(route));
  show();
}
