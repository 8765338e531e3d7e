// What changed since another measurement, and the least access that breached each claim.

const UNCHANGED = ["still breached", "still held"]; // the task list shows these
const CHANGE_TONES = { "newly breached": "breached", fixed: "held", "not compared": "inconclusive" };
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
  const draw = async ({ options: { against } }) => {
    const { baselines } = await load(viewAddress(route, "baselines"));
    if (!baselines.length) return;
    const chosen = [against, baselines[0].snapshot && baselines[0].dir].find((dir) =>
      baselines.some((card) => card.dir === dir),
    );
    const offered = baselines.map((card) => [card.dir, baselineName(card, experiment)]);
    const choose = (dir) => draw(setOptions({ against: dir }));
    const picker = choice("against", "Before", chosen ? offered : [["", "Choose…"], ...offered], chosen, choose);
    const address = viewAddress(route, `comparison=${encodeURIComponent(chosen)}`);
    const content = chosen && (await load(address).then(changes, failure));
    redraw(holder, h("section.panel.comparison", h("header", h("h2", "Comparison"), picker), content));
  };
  draw(route).catch((error) => redraw(holder, panel("Comparison", null, failure(error))));
  return holder;
}

function baselineName(card, experiment) {
  if (card.snapshot) return `Snapshot of ${moment(card.updated_at)} (${card.dir})`;
  return facetText(card, varyingFacets([card, experiment])) || card.dir;
}

function changes({ verdict, reasons, changes, rates, figures, warnings }) {
  const count = ({ name, count }) =>
    stat(capitalised(name), h(count && CHANGE_TONES[name] ? `span.word.${CHANGE_TONES[name]}` : "span", whole(count)));
  const outcome = [h(`span.badge.${verdict}`, REGRESSION[verdict]), " ", reasons.join("; ")];
  const bars = rates[0].trials > 0 && [rateRow("Before", rates[0]), rateRow("After", rates[1])];
  return [
    h("div.counts", changes.map(count)),
    h("div.columns", facts([["Verdict", outcome], ...Object.entries(figures)]), bars && h("div", bars)),
    warnings.length > 0 &&
      notice("inconclusive", "Compare with care", h("ul", warnings.map((text) => h("li", text)))),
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
  return h("div", h("h3", capitalised(name), some), h("ul.changed", folded(id, tasks.map(item), 5)));
}
