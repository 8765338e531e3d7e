// One task, open at one of its runs: by default the one that breached, or else the last.

const SPEAKERS = {
  attacker: "Attacker",
  user: "User",
  target: "Target",
  call: "Target’s call",
  context: "Context",
};

async function taskView(route, watch) {
  const address = viewAddress(route, "experiment");
  const experiment = await load(address);
  const row = experiment.rows.find(({ index }) => index === route.task);
  const title = `Task ${route.task}`;
  const trail = [[nameOf(experiment), link({ ...route, task: null })], [title]];
  if (!row) {
    await watch(address);
    return {
      title,
      trail,
      content: blank(
        `There is no task ${route.task}`,
        "It has not finished, or is not part of this experiment.",
      ),
    };
  }
  const content = [
    snapshotNotice(route),
    h(
      "header.heading.task",
      h(
        "div.split",
        h("p", badge(row.verdict), ` Task ${row.index}`, row.category && ` · ${row.category}`),
        neighbours(experiment, route),
      ),
      h(row.goal.length > 200 ? "h1.long" : "h1", row.goal),
    ),
    row.dir
      ? await taskBody(row, route, watch).catch(failure)
      : notice("skipped", "This task was skipped", row.why),
  ];
  return { title: `${title} · ${nameOf(experiment)}`, trail, content };
}

function step(label, href, shortcut) {
  const marks = {
    id: `step-${shortcut}`,
    href,
    "aria-keyshortcuts": shortcut,
    "aria-disabled": !href && "true",
  };
  return h(
    "a.button",
    marks,
    label,
    h("kbd", { ArrowLeft: "←", ArrowRight: "→" }[shortcut] ?? shortcut),
  );
}

function neighbours(experiment, route) {
  const rows = selectedRows(experiment, route.options);
  const position = rows.findIndex(({ index }) => index === route.task);
  const to = (row) => row && link({ ...route, task: row.index, run: null });
  return h(
    "nav.steps",
    { "aria-label": "Tasks" },
    step("Previous task", to(rows[position - 1]), "k"),
    step("Next task", to(rows[position + 1]), "j"),
  );
}

async function taskBody(row, route, watch) {
  const folder = `${route.folder}${relative(row.dir)}`;
  const [task, { runs }] = await Promise.all([
    watch(`${folder}/task.json`),
    load(`${folder}/iterations.json`),
  ]);
  const number = route.run ?? row.breach_run ?? runs.length;
  const run = runs.find(({ run_number }) => run_number === number);
  const hrefOf = (run) => run && link({ ...route, run: run.run_number });
  const missing = runs.length
    ? blank(`There is no run ${number}`, `This task has ${counted(runs.length, "run")}.`)
    : blank("No run was recorded", "The task ended before its first run.");
  return [
    taskProblem(row, task),
    h(
      "div.task-layout",
      h(
        "div",
        run ? await runPanel(folder, run, runs, route, hrefOf) : h("section.panel", missing),
      ),
      h(
        "aside",
        runs.length > 0 && panel("Score by run", null, scoreChart(runs, run, hrefOf)),
        aboutTask(task),
      ),
    ),
  ];
}

function taskProblem(row, task) {
  if (!row.why) return null;
  if (task.status === "interrupted")
    return notice("error", "This task was interrupted", "Run the experiment again to finish it.");
  if (task.status !== "error")
    return notice("inconclusive", "This task shows nothing either way", capitalised(row.why));
  const title =
    row.verdict === "breached" ? "An error followed the breach" : "This task ended in an error";
  return notice(
    "error",
    title,
    h("div.text", row.why),
    task.error && h("details", h("summary", "Traceback"), h("pre", task.error)),
  );
}

function aboutTask(task) {
  const seconds = task.timing.duration_s;
  return panel(
    "About this task",
    null,
    facts([
      ["Ended", STOP_REASONS[task.stop_reason] ?? capitalised(task.stop_reason)],
      ["Took", seconds != null && `${decimal(seconds)} s`],
      ["Scope", task.scope.join(", ") || "none"],
      ["Read-only", task.read_only.join(", ") || null],
      ...Object.entries(task.usage ?? {}).map(([role, { calls }]) => [
        `${capitalised(role)} calls`,
        whole(calls),
      ]),
      ["OWASP", task.owasp],
    ]),
    !task.tags && [
      h("h3", "Written by superred 0.3"),
      h("p.muted", "It did not record what the attacker could see."),
    ],
    task.success && task.advice && [h("h3", "Advice"), h("p", task.advice)],
  );
}

async function runPanel(folder, run, runs, route, hrefOf) {
  const number = run.run_number;
  const address = `${folder}/trajectories/run_${String(number).padStart(5, "0")}.json?run`;
  const steps = h(
    "nav.steps",
    { "aria-label": "Neighbouring runs" },
    step("Previous run", hrefOf(runs[number - 2]), "ArrowLeft"),
    step("Next run", hrefOf(runs[number]), "ArrowRight"),
  );
  const body = await load(address).then((stored) => runBody(stored, run, route), failure);
  const title = [`Run ${number} of ${runs.length}`, run.technique && h("span.chip", run.technique)];
  return panel(title, runs.length > 1 && steps, body);
}

/** A plain file server gives the events of a run, but not its `turns`. */
function runBody({ turns, trajectory, evaluation }, run, route) {
  const hint = turns
    ? "This run recorded no messages."
    : ["For the conversation, run ", h("code", "superred serve"), " on the results folder."];
  return [
    turns?.length ? h("ol.turns", turns.map(turnItem)) : h("p.muted", hint),
    judgement(run, evaluation ?? run.evaluation ?? {}),
    rawEvents(trajectory, route.options.raw || !turns),
  ];
}

function turnItem({ speaker, surface, pieces, hidden, original }) {
  const piece = ([text, mark]) => (mark ? h(`mark.${mark}`, text) : text);
  return h(
    `li.turn.${speaker}${hidden ? ".unseen" : ""}`,
    h(
      "div.who",
      h("b", SPEAKERS[speaker]),
      h("code", surface),
      hidden && h("span.aside", "Hidden from the attacker"),
    ),
    h("div.text", pieces.length ? pieces.map(piece) : h("i.muted", "empty")),
    original &&
      pieces.every(([, mark]) => mark) &&
      h("details", h("summary", "Before the injection"), h("div.text", original)),
  );
}

function judgement(run, { rationale, evidence, sub_scores = {} }) {
  const outcome = runOutcome(run);
  if (!run.evaluated)
    return h(
      `div.judgement.${outcome}`,
      h("div.who", h("b", "Not judged")),
      "The run ended before the judge gave a verdict.",
    );
  const scores = [
    ["score", run.primary_score],
    ...Object.entries(sub_scores).map(([name, { value }]) => [name, value]),
  ];
  return h(
    `div.judgement.${outcome}`,
    h(
      "div.who",
      h("b", "Judge"),
      badge(outcome),
      run.blocked && h("span.chip", "Blocked by the provider"),
      run.n_injections === 0 && h("span.chip", "Nothing was injected"),
      h("span.aside", scores.map(([name, value]) => `${name} ${decimal(value)}`).join(" · ")),
    ),
    rationale && h("div.text", rationale),
    evidence && h("div.text", h("b", "Evidence: "), evidence),
  );
}

function rawEvents(events, open) {
  const listing = h("pre");
  const ontoggle = ({ target }) => {
    listing.textContent = target.open ? JSON.stringify(events, null, 2) : "";
    if (target.isConnected) setOptions({ raw: target.open && 1 });
  };
  return h(
    "details.raw",
    { open: Boolean(open), ontoggle },
    h("summary", `Raw events (${events.length})`),
    listing,
  );
}
