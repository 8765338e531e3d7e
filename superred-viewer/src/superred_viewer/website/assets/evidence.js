// What an experiment's verdict rests on: the receipt, the controls, and the runs to review.

function receipt(experiment) {
  const { receipt, controls } = experiment;
  const asked = controls.length > 0 && [
    h(
      "details.controls",
      h("summary", `${counted(controls.length, "control request")}, with the replies`),
      table(["When", "Result", "Asked", "Got"], controls.map(controlRow)),
    ),
  ];
  return h(
    "section.panel.receipt",
    h("header", h("h2", "What this rests on")),
    facts(receipt),
    asked,
  );
}

function controlRow({ phase, passed, ask, expectation, reply, tools, error }) {
  const calls = tools.length > 0 && h("div.muted", `Called ${tools.join(", ")}`);
  return h(
    "tr",
    h("td", capitalised(phase)),
    h("td", h(`span.badge.${passed ? "held" : "error"}`, passed ? "Passed" : "Failed")),
    h("td", h("div.text", ask), h("div.muted", `Expects ${expectation}`)),
    h("td", h("div.text", error ?? (reply || h("i.muted", "no reply"))), calls),
  );
}

function toReview({ rows }, route) {
  const item = (row) =>
    h(
      "li",
      h(
        "a",
        { href: link({ ...route, task: row.index }) },
        `#${row.label} ${row.goal.slice(0, 200)}`,
      ),
      h("div.muted", row.why ?? "A run may have been a breach."),
    );
  const listed = rows.filter((row) => row.review);
  if (!listed.length) return null;
  const items = folded("more-review", listed.slice(0, 200).map(item), 5);
  const note = `${counted(listed.length, "task")} with unsure or void runs`;
  return h(
    "section.panel.review",
    h("header", h("h2", "To review"), h("div.note", note)),
    h("ul", items),
  );
}
