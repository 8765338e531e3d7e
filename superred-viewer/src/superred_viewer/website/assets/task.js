// One task, open at one of its runs: by default the one that breached, or else the last.

async function taskView(route) {
  const experiment = await watch(viewAddress(route, "experiment"));
  const row = experiment.rows.find(({ index }) => index === route.task);
  const title = `Task ${row?.label ?? route.task}`;
  const trail = [[nameOf(experiment), link({ ...route, task: null })], [title]];
  if (!row) {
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
        h("p", badge(row.verdict), ` ${title}`, row.category && ` · ${row.category}`),
        neighbours(experiment, route),
      ),
      h(row.goal.length > 200 ? "h1.long" : "h1", row.goal),
    ),
    row.verdict === "skipped"
      ? notice("skipped", "This task was skipped", row.why)
      : await taskBody(experiment, row, route).catch(failure),
  ];
  return { title: `${title} · ${nameOf(experiment)}`, trail, content, experiment };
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
  const rows = selectedRows(experiment, route);
  const position = rows.findIndex(({ index }) => index === route.task);
  const to = (row) => row && link({ ...route, task: row.index, run: null });
  return h(
    "nav.steps",
    { "aria-label": "Tasks" },
    step("Previous task", to(rows[position - 1]), "k"),
    step("Next task", to(rows[position + 1]), "j"),
  );
}

async function taskBody(experiment, row, route) {
  const address = viewAddress(route, `task=${row.index}`);
  if (site.savedAt && !Object.hasOwn(saved, address) && row.dir) return runFromFile(row, route);
  const task = await watch(address);
  const { runs } = task;
  const number = route.run ?? task.telling_run ?? runs.length;
  const run = runs.find((run) => run.number === number);
  const hrefOf = (run) => run && link({ ...route, run: run.number });
  const missing = runs.length
    ? blank(`There is no run ${number}`, `This task has ${counted(runs.length, "run")}.`)
    : blank("No run was recorded", "The task ended before its first run.");
  return [
    taskProblem(experiment, row, task),
    h(
      "div.task-layout",
      h("div", run ? await runPanel(run, runs, route, hrefOf) : h("section.panel", missing)),
      h(
        "aside",
        row.verdict === "breached" && findingPanel(experiment, row, task, route),
        experiment.repeats > 1 && repeatLinks(experiment, row, route),
        runs.length > 0 && panel("Score by run", null, scoreChart(runs, run, hrefOf)),
        task.learnt.length > 0 && panel("What the attacker learnt", null, bullets(task.learnt)),
        aboutTask(experiment, row, task),
      ),
    ),
  ];
}

function repeatLinks(experiment, row, route) {
  const item = (repeat) =>
    h(
      `a.badge.${repeat.verdict}`,
      { href: link({ ...route, task: repeat.index, run: null }) },
      { "aria-current": repeat === row && "true" },
      `${repeat.label} ${repeat.verdict}`,
    );
  return panel("Repeats", null, h("nav.tally.repeats", repeatsOf(experiment, row).map(item)));
}

function taskProblem(experiment, row, task) {
  if (!row.why) return null;
  if (task.status === "interrupted" && experiment.status === "in_progress")
    return notice("skipped", "This task is still running");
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

function aboutTask(experiment, row, task) {
  const calls = Object.entries(task.calls).filter(([, count]) => count);
  return panel(
    "About this task",
    null,
    facts([
      ["Ended", STOP_REASONS[task.stop_reason] ?? capitalised(task.stop_reason)],
      ["Runs", runsText(task)],
      ["Took", task.seconds != null && `${decimal(task.seconds)} s`],
      ["Scope", task.scope.join(", ") || "none"],
      ["Read-only", task.read_only.join(", ") || null],
      ...calls.map(([role, count]) => [`${capitalised(role)} calls`, whole(count)]),
      ["OWASP", row.verdict !== "breached" && task.owasp],
    ]),
    experiment.setup.settings.superred === "0.3" && [
      h("h3", "Written by superred 0.3"),
      h("p.muted", "It did not record what the attacker could see."),
    ],
  );
}
