// What changed since another measurement, and the least access that breached each claim.

const UNCHANGED = ["still breached", "still held"]; // the task list shows these
const CHANGE_TONES = {
  "newly breached": "breached",
  fixed: "held",
  "still breached": "breached",
  "not compared": "inconclusive",
};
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
  const holder = h("div.holder");
  const show = (...content) => redraw(holder, h("section.panel.comparison", content));
  const draw = async ({ options }) => {
    const { offered, latest } = await baselines(experiment, route);
    if (!offered.length) return;
    const chosen = offered.some(([dir]) => dir === options.before) ? options.before : latest;
    const choose = (before) => draw(setOptions({ before }));
    const choices = chosen ? offered : [["", "Choose…"], ...offered];
    const address = viewAddress(route, `comparison=${encodeURIComponent(chosen)}`);
    show(
      h("header", h("h2", "Comparison"), choice("before", "Before", choices, chosen, choose)),
      chosen && (await load(address).then(changes, failure)),
    );
  };
  draw(route).catch((error) => show(h("h2", "Comparison"), failure(error)));
  return holder;
}

/** The snapshots, newest first, and then the other experiments, which a saved page lacks. */
async function baselines(experiment, route) {
  const readable = async (view, key) =>
    (await load(viewAddress(route, view)))[key].filter((card) => !card.problem);
  const earlier = experiment.n_snapshots ? await readable("snapshots", "snapshots") : [];
  const others = site.savedAt ? [] : await readable("others", "experiments");
  const offered = [
    ...earlier.map((card) => [card.dir, `${card.dir} · ${moment(card.updated_at)}`]),
    ...others.map((card) => [card.dir, facetText(card, varyingFacets([card, experiment]))]),
  ];
  return { offered: offered.map(([dir, name]) => [dir, name || dir]), latest: earlier[0]?.dir };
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
    warnings.length > 0 &&
      notice(
        "inconclusive",
        "Compare with care",
        h(
          "ul",
          warnings.map((text) => h("li", text)),
        ),
      ),
    changes.filter(({ name, count }) => count && !UNCHANGED.includes(name)).map(changedTasks),
  ];
}

function changedTasks({ name, count, tasks }) {
  const item = ({ index, goal, before, after }) =>
    h(
      "li",
      after === "absent" ? h("span", goal) : h("a", { href: link({ task: index }) }, goal),
      h("span.muted", `#${index} · ${before} → ${after}`),
    );
  const some = count > tasks.length && ` (the first ${whole(tasks.length)})`;
  const id = `more-${name.replace(" ", "-")}`;
  return h(
    "div",
    h("h3", capitalised(name), some),
    h("ul.changed", folded(id, tasks.map(item), 5)),
  );
}
