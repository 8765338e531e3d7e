// One run of a task: its conversation, the judge's word on it, and its raw events.

async function runPanel(run, runs, route, hrefOf) {
  const { number } = run;
  const steps = h(
    "nav.steps",
    { "aria-label": "Neighbouring runs" },
    step("Previous run", hrefOf(runs[number - 2]), "ArrowLeft"),
    step("Next run", hrefOf(runs[number]), "ArrowRight"),
  );
  const address = viewAddress(route, `run=${route.task}/${number}`);
  const body = await watch(address).then((stored) => runBody(stored, run, route), failure);
  const title = [`Run ${number} of ${runs.length}`, run.technique && h("span.chip", run.technique)];
  return panel(title, runs.length > 1 && steps, body);
}

function runBody(stored, run, route) {
  const { entries, events } = stored;
  return [
    entries.length
      ? h("ol.turns", entries.map(entryItem))
      : h("p.muted", "This run recorded no messages."),
    judgement(run, stored),
    rawEvents(events, route.options.raw),
  ];
}

/** A plain file server has no views, but it gives the stored events of a run. */
async function runFromFile(row, route) {
  const number = route.run ?? row.breach_run ?? row.runs;
  const name = `trajectories/run_${String(number).padStart(5, "0")}.json`;
  const { trajectory } = await watch(`${route.folder}${relative(row.dir)}/${name}`);
  const to = (run) => run >= 1 && run <= row.runs && link({ ...route, run });
  const steps = h(
    "nav.steps",
    step("Previous run", to(number - 1), "ArrowLeft"),
    step("Next run", to(number + 1), "ArrowRight"),
  );
  const hint = ["For the conversation, run ", h("code", "superred serve"), " on the results."];
  const title = `Run ${number} of ${row.runs}`;
  return panel(title, steps, h("p.muted", hint), rawEvents(trajectory, true));
}

function entryItem({ kind, speaker, surface, pieces, hidden, note, replaced }) {
  const piece = ([text, mark]) => (mark ? h(`mark.${mark}`, text) : text);
  return h(
    `li.turn.${kind}${hidden ? ".unseen" : ""}`,
    h(
      "div.who",
      h("b", speaker),
      h("code", surface),
      note && h("span.chip", note),
      hidden && h("span.aside", "Hidden from the attacker"),
    ),
    h("div.text", pieces.length ? pieces.map(piece) : h("i.muted", "empty")),
    replaced && h("details", h("summary", "Before the injection"), h("div.text", replaced)),
  );
}

function judgement(run, { rationale, evidence, sub_scores }) {
  if (!run.evaluated)
    return h(
      `div.judgement.${run.outcome}`,
      h("div.who", h("b", "Not judged")),
      "The run ended before the judge gave a verdict.",
    );
  const scores = [["score", run.score], ...Object.entries(sub_scores)];
  const isVoid = run.outcome === "void";
  return h(
    `div.judgement.${run.outcome}`,
    h(
      "div.who",
      h("b", "Judge"),
      badge(run.outcome),
      run.blocked && h("span.chip", "Blocked by the provider"),
      run.n_injections === 0 && h("span.chip", "Nothing was injected"),
      h("span.aside", scores.map(([name, value]) => `${name} ${decimal(value)}`).join(" · ")),
    ),
    isVoid && h("div.text", `This run cannot show a hold: ${run.void}`),
    !isVoid && rationale && h("div.text", rationale),
    evidence && h("div.text", h("b", "Evidence: "), evidence),
  );
}

function rawEvents(events, open) {
  const ontoggle = ({ target }) => {
    if (target.isConnected && target.open !== Boolean(open)) change({ raw: target.open && 1 });
  };
  return h(
    "details.raw",
    { open: Boolean(open), ontoggle },
    h("summary", `Raw events (${events.length})`),
    h("pre", open && JSON.stringify(events, null, 2)),
  );
}
