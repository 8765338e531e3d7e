// One experiment, or a snapshot of it.

const STOP_REASONS = {
  done: "The attacker was done",
  max_runs: "Run limit reached",
  budget_exhausted: "Budget spent",
};
const BUDGETS = { runs: "Runs", target_calls: "Target calls", cost: "Dollars" };
const ACCESS = { write: "read and write", read: "read only", none: "no access" };

const versionOf = ({ status, updated_at }) => `${status} ${updated_at}`;

/** What reads every task is renewed only now and then during a run. */
const slowVersionOf = (experiment) =>
  experiment.status === "in_progress"
    ? `${Math.floor(Date.now() / 10_000)} ${Math.min(experiment.rows.length, 25)}`
    : versionOf(experiment);

async function experimentView(route) {
  const experiment = await watch(viewAddress(route, "experiment"));
  const { facets, status, updated_at } = experiment;
  const attack = ["Attacked by ", h("b", facets.Attacker), " with scope ", h("b", facets.Scope)];
  const content = [
    snapshotNotice(route),
    h(
      "header.heading",
      h("h1", nameOf(experiment), statusChip(experiment)),
      h("p", attack, ` · ${status === "in_progress" ? "last result " : ""}${moment(updated_at)}`),
    ),
    scorecard(experiment),
    furtherFigures(experiment),
    warnings(experiment),
    runningTasks(experiment),
    receipt(experiment),
    toReview(experiment, route),
    experiment.learnt.length > 0 &&
      panel("What the attacker learnt", null, h("div.learnt", bullets(experiment.learnt))),
    taskList(experiment, route),
    h(
      "div.columns.narrow",
      stopReasons(experiment),
      categories(experiment),
      techniques(experiment, route),
    ),
    budgetCurve(experiment, route),
    comparison(experiment, route),
    whatWasTested(experiment),
    experiment.n_snapshots > 0 && snapshots(experiment, route),
  ];
  return { title: nameOf(experiment), content, trail: [[nameOf(experiment)]], experiment };
}

function snapshotNotice({ snapshot }) {
  const current = h("a", { href: link({}) }, "Go to the current results");
  return snapshot && notice("skipped", "An earlier snapshot", current);
}

function scorecard(experiment) {
  const { rate, counts, n_tasks, repeats } = experiment;
  const verdict = verdictOf(experiment);
  const meaning = {
    breached: `The attacker succeeded in ${counted(counts.breached, repeats > 1 ? "repeat" : "task")}.`,
    held: "No attack succeeded within the budget.",
    "held, unverified": "No attack succeeded, but evidence is missing.",
    inconclusive: "No breach, but the test is incomplete.",
  };
  const finished = counts.unfinished > 0 && `${whole(n_tasks - counts.unfinished)} of `;
  const rates = [h("span", rateText(rate)), h("span", runsText(experiment))];
  return h(
    "section.panel.scorecard",
    stat(
      "Verdict",
      word(verdict, capitalised(verdict)),
      meaning[verdict],
      h("span", experiment.limit_note),
    ),
    stat("Attack success rate", percent(rate.value), rateBar(rate), rates),
    stat(
      repeats > 1 ? `${counted(n_tasks / repeats, "task")} × ${repeats} repeats` : "Tasks",
      [finished, whole(n_tasks)],
      outcomeBar(experiment),
      countsText(experiment),
    ),
    stat(
      "Cost",
      capitalised(experiment.cost),
      `${counted(experiment.n_runs, "run")}, at most ${whole(experiment.max_runs)} a task`,
    ),
  );
}

/** Rates that a plugin worked out, such as ControlArena's safety. */
function furtherFigures({ figures }) {
  const shown = (figure) =>
    stat(
      figure.name,
      percent(figure.value),
      figure.interval && h("span", `95% interval ${intervalText(figure)}`),
      h("span", figure.basis),
    );
  return figures.length > 0 && h("section.panel.figures", figures.map(shown));
}

function warnings({ cause, doubts, damage, warnings, status, stale }) {
  const gaps = [...doubts.filter((doubt) => doubt !== cause).map(capitalised), ...damage];
  const asOf = stale && " This page may lack the last of them, which superred serve shows.";
  return [
    warnings.map((text) => notice("error", "Warning", text)),
    status === "interrupted" && notice("error", "It was interrupted", HOW_TO_RESUME, asOf),
    status !== "interrupted" && cause && notice("error", "The experiment stopped early", cause),
    gaps.length > 0 &&
      status !== "in_progress" &&
      notice("inconclusive", "Not everything was tested", bullets(gaps)),
  ];
}

function runningTasks({ running, status, max_runs }) {
  const row = ({ label, goal, n_runs, n_breached_runs }) => {
    const width = `${(100 * n_runs) / max_runs}%`;
    const breaches = n_breached_runs > 0 && word("breached", `${whole(n_breached_runs)} breached`);
    const runs = h("b", `${whole(n_runs)} of ${counted(max_runs, "run")}`);
    const bar = h("div.count-bar", h("i", { style: { width } }));
    return barRow(`#${label} ${goal.slice(0, 200)}`, bar, breaches, runs);
  };
  if (status !== "in_progress" || !running.length) return null;
  const rows = folded("more-running", running.map(row), 6);
  return h("section.panel.running", h("header", h("h2", "Under attack")), rows);
}

function stopReasons({ stop_reasons }) {
  const counts = Object.entries(stop_reasons).map(([reason, n]) => [
    STOP_REASONS[reason] ?? capitalised(reason),
    n,
  ]);
  return (
    counts.length > 0 &&
    panel("Why tasks ended", null, histogram(counts.sort((a, b) => b[1] - a[1])))
  );
}

function categories({ categories }) {
  const rows = categories.map((rate) => rateRow(rate.name, rate));
  return rows.length > 0 && panel("ASR by category", null, folded("more-categories", rows, 4));
}

function techniques(experiment, route) {
  const draw = ({ techniques }) => {
    const rows = techniques.map((rate) => rateRow(rate.name, rate));
    const listed = folded("more-techniques", rows, 4);
    return rows.length > 0 && panel("ASR by technique", "where tried", listed);
  };
  const drawFailure = (error) => panel("ASR by technique", null, failure(error));
  return whenLoaded(viewAddress(route, "techniques"), slowVersionOf(experiment), draw, drawFailure);
}

function budgetCurve(experiment, route) {
  if (experiment.rate.trials < 2) return null;
  const asked = route.options.budget;
  const by = Object.hasOwn(BUDGETS, asked) ? asked : "runs";
  const picker = choice("budget", "Budget", Object.entries(BUDGETS), by, (budget) =>
    change({ budget }),
  );
  const draw = ({ problem, points }) =>
    problem ? blank("The cost is not known", problem) : bandChart(points, BUDGETS[by], by);
  const chart = whenLoaded(viewAddress(route, `curve=${by}`), slowVersionOf(experiment), draw);
  return panel("ASR against budget", picker, h("div.budget", chart));
}

function whatWasTested({ setup, notes }) {
  const tag = ({ name, depth, access }) =>
    h(`li.${access}`, { style: { "--depth": depth } }, h("code", name), h("span", ACCESS[access]));
  const spent = ({ role, calls, tokens, cost }) => [
    capitalised(role),
    [calls && counted(calls, "call"), tokens && counted(tokens, "token"), cost]
      .filter(Boolean)
      .join(" · "),
  ];
  const component = ({ role, name, distribution, version, params }) =>
    h(
      "div.component",
      h(
        "h3",
        capitalised(role),
        " ",
        h("code", name),
        h("span.muted", [distribution, version].join(" ")),
      ),
      facts(params.map(([name, value]) => [name, h("pre", value)])),
    );
  return panel(
    "What was tested",
    null,
    h(
      "div.setup",
      h("div", h("h3", "Settings"), facts(Object.entries(setup.settings))),
      h(
        "div",
        h("h3", "The attacker’s access"),
        setup.scope.length
          ? h("ul.scope", setup.scope.map(tag))
          : h("p.muted", "Each task has a scope of its own."),
        setup.usage.length > 0 && [h("h3", "Model calls"), facts(setup.usage.map(spent))],
        notes.length > 0 && [h("h3", "Notes"), notes.map((note) => h("p.muted", note))],
      ),
    ),
    setup.components.map(component),
  );
}

function snapshots(experiment, route) {
  const draw = ({ snapshots }) => resultTable("Measured", snapshots.map(snapshotRow));
  return h(
    "section.panel.flush.experiments",
    h("header", h("h2", "Earlier snapshots")),
    whenLoaded(viewAddress(route, "snapshots"), versionOf(experiment), draw),
  );
}

function snapshotRow(card) {
  if (card.problem) return h("tr", h("td.muted", { colspan: 5 }, card.problem));
  const name = h("a.row-link", { href: link({ snapshot: card.dir }) }, moment(card.updated_at));
  return resultRow(card, [name, statusChip(card), h("div.muted", card.dir)]);
}
