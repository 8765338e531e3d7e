// Where documents come from (the page itself, or its server), and what a URL means.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const site = embedded("site");
const saved = embedded("saved");
const fetched = new Map();

/** The document is neither in this saved page nor within its reach. */
class NeedsServer extends Error {}

/** The document at `address`. While it is unchanged, it is the same object. */
async function load(address) {
  if (Object.hasOwn(saved, address)) return saved[address];
  const needsView = address.includes("manifest.json?");
  if (location.protocol === "file:" || (site.savedAt && needsView)) throw new NeedsServer();
  const known = fetched.get(address);
  const response = await fetch(address, {
    headers: known?.tag ? { "If-None-Match": known.tag } : {},
  });
  if (response.status === 304) return known.content;
  const text = await response.text();
  if (!response.ok) throw site.savedAt ? new NeedsServer() : new Error(text);
  if (text !== known?.text) fetched.set(address, { text, content: JSON.parse(text) });
  return Object.assign(fetched.get(address), { tag: response.headers.get("ETag") }).content;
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

/** Changes options in the URL without adding to the history, and gives the new route. */
function setOptions(changes) {
  const route = currentRoute();
  Object.assign(route.options, changes);
  history.replaceState(null, "", link(route));
  return route;
}
