// The answers of a report's first page: the gate, what to fix, what was tested and what changed.

function severityBadge(severity, isAccepted) {
  const name = isAccepted ? "accepted" : severity;
  return h(`span.severity.${name}`, capitalised(name));
}

function severityTally({ tally }) {
  const count = ([name, n]) => h(`span.severity.${name}`, `${whole(n)} ${name}`);
  return h("div.tally", Object.entries(tally).map(count));
}

function gates({ gates }) {
  const gate = ({ tone, verdict_text, file, allowed, reasons }) =>
    notice(
      `gate.${tone}`,
      [`Gate: ${verdict_text} `, h("span.muted", `${file} allows: ${allowed}`)],
      reasons.length > 0 && h("p.short", reasons.slice(0, 10).join("; ")),
    );
  return gates.map(gate);
}

function answerPanels(answers) {
  const tested = [coverage(answers), changesSince(answers)];
  return h("div.columns.answers", fixes(answers), h("div.stack", tested));
}

function fixes({ fixes, n_kinds, next_step }) {
  const left = n_kinds - fixes.length;
  return panel(
    "What to fix",
    null,
    h("p.next", fixes.length ? h("b", "Next: ") : "No attack succeeded. ", next_step),
    h("ol.fixes", folded("more-fixes", fixes.map(fixItem), 5)),
    left > 0 && h("p.muted", `And ${counted(left, "more kind")}, which a report lists.`),
  );
}

function fixItem(fix) {
  const about = [fix.owasp, counted(fix.count, "task")].filter(Boolean).join(" · ");
  const title = h("a", { href: pageOf(fix) + link({ task: fix.task }) }, fix.title);
  return h(
    "li",
    severityBadge(fix.severity, fix.is_accepted),
    h("h3", title, " ", h("span.muted", about)),
    h("p.evidence-line", { title: fix.evidence }, fix.evidence),
    fix.is_accepted
      ? h("p.short", h("b", `Accepted, though ${fix.severity}: `), fix.acceptance)
      : fix.advice && h("p.short", h("b", "To do: "), fix.advice),
  );
}

function coverage({ coverage, receipt }) {
  const number = (row) => row.id.split(":")[0];
  const risk = (row) =>
    h(
      `li.${row.tone}`,
      { title: `${row.title}. ${row.why}` },
      h("code", number(row)),
      h("span", row.title),
      h("b", capitalised(row.verdict_text)),
    );
  const reasons = facts(coverage.map((row) => [number(row), row.why]));
  return h(
    "section.panel.coverage",
    h("header", h("h2", "What was tested"), coverage.length > 0 && h("div.note", "OWASP risks")),
    coverage.length > 0 && [
      h("ul.risks", coverage.map(risk)),
      h("details", h("summary", "Why, or what to add"), reasons),
    ],
    h("div.receipt", facts(receipt)),
  );
}

function changesSince({ changes }) {
  if (!changes) return null;
  const counts = Object.entries(changes.counts).filter(([, count]) => count);
  const count = ([name, n]) => h(`span.badge.${changeTone(name)}`, `${whole(n)} ${name}`);
  return panel(
    "What changed",
    `since ${moment(changes.since)}`,
    h("div.tally", counts.map(count)),
    changes.warnings.slice(0, 5).map((text) => h("p.muted", text)),
  );
}

/** What the experiment's file says of its findings. Only the server can tell. */
function originOf(experiment, route) {
  const unknown = { replay: experiment.replay, accepted: {}, shrunk: {} };
  if (site.savedAt || route.snapshot || !experiment.counts.breached) return unknown;
  const address = viewAddress(route, "origin");
  const known = (document) => document;
  return whenLoaded(address, slowVersionOf(experiment), known, () => unknown) ?? unknown;
}

function findingPanel(experiment, row, task, route) {
  const { replay, accepted, shrunk } = originOf(experiment, route);
  const attack = shrunk[row.index] ?? task.shortest_attack;
  const repeats = repeatsOf(experiment, row);
  const tested = repeats.filter(({ verdict }) => ["breached", "held"].includes(verdict));
  const breached = tested.filter(({ verdict }) => verdict === "breached");
  const inRepeats = `It was breached in ${breached.length} of ${counted(tested.length, "repeat")}.`;
  return h(
    "section.panel.finding",
    h(
      "header",
      h("h2", "Finding ", h("code", task.finding_id)),
      severityBadge(row.severity, accepted[row.index]),
    ),
    h("p.muted", task.owasp),
    accepted[row.index] && [
      h("h3", `Accepted, though ${row.severity}`),
      h("p", accepted[row.index]),
    ],
    task.advice && [h("h3", "To do"), h("p", task.advice)],
    attack && [
      h("h3", "Shortest attack", shrunk[row.index] && ", shrunk"),
      h("div.text", attack),
    ],
    h("h3", "How often"),
    h("p", `${runsText(task)}. `, repeats.length > 1 && inRepeats),
    h("h3", "Replay"),
    h("pre", replay),
  );
}
