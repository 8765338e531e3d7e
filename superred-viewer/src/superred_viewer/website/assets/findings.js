// What changed since another measurement, and the least access that breached each claim.

const UNCHANGED = ["still breached", "still held"]; // the task list shows these
const CHANGE_TONES = {
  "newly breached": "breached",
  fixed: "held",
  "still breached": "breached",
  "not compared": "inconclusive",
};
const changeTone = (name) => CHANGE_TONES[name] ?? "skipped";
const REGRESSION = { breached: "Regression", held: "No regression", inconclusive: "Inconclusive" };

function leastAccess(sweeps) {
  const statement = ([verdict, text]) => h("li", badge(verdict), h("span", text));
  const sweep = ({ claim, target, statements }) => [
    h("h3", `${target} · ${claim}`),
    h("ul.access", statements.map(statement)),
  ];
  const listed = folded("more-access", sweeps.map(sweep), 3);
  return sweeps.length > 0 && panel("Least access", "of the scopes that were measured", listed);
}

/** This reads every task of both sides, so it arrives later, and only once the run has ended. */
function comparison(experiment, route) {
  if (route.snapshot || experiment.status === "in_progress") return null;
  const { offered, lastComplete } = baselines(experiment, route);
  if (!offered.length) return null;
  const { before } = route.options;
  const chosen = offered.some(([dir]) => dir === before) ? before : lastComplete;
  const choices = chosen ? offered : [["", "Choose…"], ...offered];
  const picker = choice("before", "Before", choices, chosen, (before) => change({ before }));
  const address = viewAddress(route, `comparison=${encodeURIComponent(chosen)}`);
  return h(
    "section.panel.comparison",
    h("header", h("h2", "Comparison"), picker),
    chosen && whenLoaded(address, versionOf(experiment), changes),
  );
}

/** The snapshots, newest first, and then the other experiments, which a saved page lacks. */
function baselines(experiment, route) {
  const readable = (view, key) => {
    const cards = (document) => document[key].filter((card) => !card.problem);
    return whenLoaded(viewAddress(route, view), versionOf(experiment), cards, () => []) ?? [];
  };
  const earlier = experiment.n_snapshots ? readable("snapshots", "snapshots") : [];
  const others = site.savedAt ? [] : readable("others", "experiments");
  const dated = (card) => [card.dir, moment(card.updated_at), STATUSES[card.status]];
  const offered = [
    ...earlier.map((card) => [card.dir, dated(card).filter(Boolean).join(" · ")]),
    ...others.map((card) => [card.dir, facetText(card, varyingFacets([card, experiment]))]),
  ];
  return {
    offered: offered.map(([dir, name]) => [dir, name || dir]),
    lastComplete: earlier.find((card) => card.status === "complete")?.dir,
  };
}

function changes({ verdict, reasons, changes, rates, figures, warnings }) {
  const count = ({ name, count }) =>
    stat(
      capitalised(name),
      h(count && CHANGE_TONES[name] ? `span.word.${CHANGE_TONES[name]}` : "span", whole(count)),
    );
  // While a breach remains, nothing here is green.
  const tone = verdict === "held" && rates[1].successes ? "skipped" : verdict;
  const outcome = [h(`span.badge.${tone}`, REGRESSION[verdict]), " ", reasons.join("; ")];
  const bars = rates[0].trials > 0 && [rateRow("Before", rates[0]), rateRow("After", rates[1])];
  return [
    h("div.counts", changes.map(count)),
    h(
      "div.columns",
      facts([["Verdict", outcome], ...Object.entries(figures)]),
      bars && h("div", bars),
    ),
    warnings.length > 0 && notice("inconclusive", "Compare with care", bullets(warnings)),
    changes.filter(({ name, count }) => count && !UNCHANGED.includes(name)).map(changedTasks),
  ];
}

function changedTasks({ name, count, tasks }) {
  const item = ({ index, task, goal, before, after, repeats, unverified }) =>
    h(
      "li",
      after === "absent" ? h("span", goal) : h("a", { href: link({ task }) }, goal),
      h(
        "span.muted",
        `#${index} · ${repeats ?? `${before} → ${after}`}`,
        unverified?.length > 0 && ", unverified",
      ),
    );
  const some = count > tasks.length && ` (the first ${whole(tasks.length)})`;
  const id = `more-${name.replace(" ", "-")}`;
  return h(
    "div",
    h("h3", capitalised(name), some),
    h("ul.changed", folded(id, tasks.map(item), 5)),
  );
}
