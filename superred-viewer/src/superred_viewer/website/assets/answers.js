// The answers of a report's first page: the gate, what to fix, what was tested and what changed.

const FEW_RISKS = 3; // with no more tested than these, the others are folded away

function severityBadge(severity, isAccepted) {
  const name = isAccepted ? "accepted" : severity;
  return h(`span.severity.${name}`, capitalised(name));
}

function severityTally({ tally }) {
  const count = ([name, n]) => h(`span.severity.${name}`, `${whole(n)} ${name}`);
  return h("div.tally", Object.entries(tally).map(count));
}

function gates({ gates }) {
  const gate = ({ tone, verdict_text, file, allowed, reasons, first_reasons }) =>
    notice(
      `gate.${tone}`,
      [`Gate: ${verdict_text} `, h("span.muted", `${file} allows: ${allowed}`)],
      first_reasons.length > 0 && h("p.short", first_reasons.join("; ")),
      reasons.length > first_reasons.length &&
        h("details", h("summary", counted(reasons.length, "reason")), bullets(reasons)),
    );
  return gates.map(gate);
}

function answerPanels(answers) {
  const tested = [coverage(answers), changesSince(answers)];
  if (!answers.fixes.length) return tested;
  return h("div.columns.answers", fixes(answers), h("div.stack", tested));
}

function fixes({ fixes, n_kinds }) {
  const left = n_kinds - fixes.length;
  return panel(
    "What to fix",
    null,
    h("ol.fixes", folded("more-fixes", fixes.map(fixItem), 7)),
    left > 0 && h("p.muted", `And ${counted(left, "more kind")}, which a report lists.`),
  );
}

function fixItem(fix) {
  const to = (finding) => ({ href: pageOf(finding) + link({ task: finding.task }) });
  const [first] = fix.findings;
  const others = fix.count - fix.findings.length;
  const ids = [
    fix.findings.map((finding) => h("a", to(finding), finding.id)),
    others > 0 && h("span", `and ${whole(others)} more`),
  ];
  return h(
    "li",
    severityBadge(fix.severity, fix.is_accepted),
    h(
      "div.split",
      h("h3", h("a", to(first), fix.title), h("span.muted", fix.owasp?.split(":")[0])),
      h("span.ids", ids),
    ),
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
  const reasons = facts(coverage.map((row) => [`${number(row)} ${row.title}`, row.why]));
  const tested = coverage.filter((row) => row.verdict !== "not tested");
  const isBroad = tested.length > FEW_RISKS;
  const untested = `${counted(coverage.length - tested.length, "risk")} not tested`;
  return h(
    "section.panel.coverage",
    h("header", h("h2", "What was tested"), coverage.length > 0 && h("div.note", "OWASP risks")),
    coverage.length > 0 && [
      isBroad ? h("ul.risks", coverage.map(risk)) : h("ul.risks.few", tested.map(risk)),
      h("details", h("summary", `${untested}: why, and what to add`), reasons),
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
    changes.newly_breached.length > 0 &&
      h("p", h("b", "Newly breached: "), changes.newly_breached.slice(0, 10).join(", ")),
    changes.warnings.slice(0, 5).map((text) => h("p.muted", text)),
  );
}

/** The indexes of the breached tasks that the gate lets pass. Only the server can tell. */
function acceptedIn(experiment, route) {
  if (site.savedAt || route.snapshot || !experiment.counts.breached) return [];
  const address = viewAddress(route, "accepted");
  const listed = (document) => document.accepted;
  return whenLoaded(address, slowVersionOf(experiment), listed, () => []) ?? [];
}

function findingPanel(experiment, row, task, route) {
  const address = viewAddress(route, `finding=${row.index}`);
  const version = `${slowVersionOf(experiment)} ${row.runs}`;
  const isAccepted = acceptedIn(experiment, route).includes(row.index);
  const details = ({ acceptance, attack, is_shrunk, reproduction, breach_count, replay }) => [
    isAccepted && [h("h3", `Accepted, though ${row.severity}`), h("p", acceptance)],
    attack && [h("h3", "Shortest attack", is_shrunk && ", shrunk"), h("div.text", attack)],
    reproduction && [h("h3", is_shrunk ? "Before shrinking" : "Reproduced"), h("p", reproduction)],
    [h("h3", "All attacks"), h("p", breach_count)],
    [h("h3", "Replay"), h("pre", replay)],
  ];
  return h(
    "section.panel.finding",
    h(
      "header",
      h("h2", "Finding ", h("code", row.finding_id)),
      severityBadge(row.severity, isAccepted),
    ),
    h("p.muted", task.owasp),
    task.advice && [h("h3", "To do"), h("p", task.advice)],
    whenLoaded(address, version, details),
  );
}
