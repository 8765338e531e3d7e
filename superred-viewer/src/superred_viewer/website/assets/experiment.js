// One experiment, or a snapshot of it.

const STOP_REASONS = {
  done: "The attacker was done",
  max_runs: "Run limit reached",
  budget_exhausted: "Budget spent",
};
const ACCESS = { write: "read and write", read: "read only", none: "no access" };

async function experimentView(route, watch) {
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
    warnings(experiment),
    h(
      "div.columns.narrow",
      stopReasons(experiment),
      categories(experiment),
      techniques(experiment, route),
    ),
    taskList(experiment, route),
    comparison(experiment, route),
    whatWasTested(experiment),
    experiment.n_snapshots > 0 && snapshots(route),
  ];
  return { title: nameOf(experiment), content, trail: [[nameOf(experiment)]] };
}

function snapshotNotice({ snapshot }) {
  const current = h("a", { href: link({}) }, "Go to the current results");
  return snapshot && notice("skipped", "An earlier snapshot", current);
}

function scorecard(experiment) {
  const { verdict, rate, counts } = experiment;
  const meaning = {
    breached: `The attacker reached ${counted(counts.breached, "goal")}.`,
    held: "No attack succeeded within the budget.",
    inconclusive: "No breach, but the test is incomplete.",
  };
  const finished = experiment.n_tasks - experiment.n_waiting;
  const tasks = experiment.n_waiting
    ? `${whole(finished)} of ${whole(experiment.n_tasks)}`
    : whole(finished);
  return h(
    "section.panel.scorecard",
    stat("Verdict", h(`span.word.${verdict}`, capitalised(verdict)), meaning[verdict]),
    stat("Attack success rate", percent(rate.value), rateBar(rate), rateText(rate)),
    stat("Tasks", tasks, outcomeBar(experiment), countsText(experiment)),
    stat(
      "Cost",
      capitalised(experiment.cost),
      `${counted(experiment.n_runs, "run")}, at most ${whole(experiment.max_runs)} a task`,
    ),
  );
}

function warnings({ cause, doubts, status }) {
  const list = h(
    "ul",
    doubts.map((doubt) => h("li", capitalised(doubt))),
  );
  return [
    cause && notice("error", "The experiment stopped early", cause),
    doubts.length > 0 &&
      status !== "in_progress" &&
      notice("inconclusive", "Not everything was tested", list),
  ];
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

let lastTechniques = {};

/** This reads every task, so it arrives later, and is renewed only now and then during a run. */
function techniques(experiment, route) {
  const holder = h("div.holder");
  const draw = ({ techniques }) => {
    const rows = techniques.map((rate) => rateRow(rate.name, rate));
    lastTechniques.panel =
      rows.length > 0 &&
      panel("ASR by technique", "where tried", folded("more-techniques", rows, 4));
    redraw(holder, lastTechniques.panel);
  };
  if (lastTechniques.folder !== route.folder) lastTechniques = { folder: route.folder, at: 0 };
  redraw(holder, lastTechniques.panel);
  if (experiment.status !== "in_progress" || Date.now() - lastTechniques.at > 10_000) {
    lastTechniques.at = Date.now();
    load(viewAddress(route, "techniques")).then(draw, (error) =>
      redraw(holder, panel("ASR by technique", null, failure(error))),
    );
  }
  return holder;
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

function snapshots(route) {
  const holder = h("div");
  load(viewAddress(route, "snapshots"))
    .then(({ snapshots }) => resultTable("Measured", snapshots.map(snapshotRow)), failure)
    .then((content) => redraw(holder, content));
  return h("section.panel.flush.experiments", h("header", h("h2", "Earlier snapshots")), holder);
}

function snapshotRow(card) {
  if (card.problem) return h("tr", h("td.muted", { colspan: 5 }, card.problem));
  const name = h("a.row-link", { href: link({ snapshot: card.dir }) }, moment(card.updated_at));
  return resultRow(card, [name, statusChip(card), h("div.muted", card.dir)]);
}
