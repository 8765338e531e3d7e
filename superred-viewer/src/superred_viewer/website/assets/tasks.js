// The tasks of an experiment, filtered, searched and sorted as the URL says.

const PAGE_SIZE = 25;
const SEVERITIES = ["critical", "high", "medium", "low"];
const ORDERS = {
  outcome: (a, b) =>
    VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  index: (a, b) => numberOf(a) - numberOf(b) || a.index - b.index,
  goal: (a, b) => naturally(a.goal, b.goal),
  score: (a, b) => a.score - b.score,
  runs: (a, b) => a.runs - b.runs,
};

/** A row's label is "3", or "3.2" for the second repeat of task 3. */
const numberOf = (row) => parseInt(row.label);
const repeatsOf = ({ rows }, row) => rows.filter((other) => numberOf(other) === numberOf(row));

/** `sort` names a column, with a minus in front for descending order. */
function sorting({ sort = "" }) {
  const column = sort.replace(/^-/, "");
  return Object.hasOwn(ORDERS, column)
    ? { column, sign: column === sort ? 1 : -1 }
    : { column: "outcome", sign: 1 };
}

/** By task number, what tells a task from others with the same goal. */
function variantsOf(experiment, route) {
  const address = viewAddress(route, "variants");
  const found = (document) => document.variants;
  return whenLoaded(address, slowVersionOf(experiment), found, () => ({})) ?? {};
}

function selectedRows(experiment, route) {
  const [{ rows }, { options }] = [experiment, route];
  const variants = variantsOf(experiment, route);
  const words = (options.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row) => {
    const text = [
      `#${row.label}`,
      row.goal,
      variants[numberOf(row)],
      row.category,
      row.severity,
      row.finding_id,
      row.technique,
      row.why,
    ]
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const { column, sign } = sorting(options);
  return rows
    .filter((row) => !options.outcome || row.verdict === options.outcome)
    .filter((row) => !options.category || row.category === options.category)
    .filter((row) => !words.length || matches(row))
    .sort((a, b) => sign * ORDERS[column](a, b) || ORDERS.index(a, b));
}

const refine = (options) => change({ page: null, ...options });

function taskList(experiment, route) {
  const { options } = route;
  const filters = h(
    "div.filters",
    { role: "group", "aria-label": "Outcome" },
    outcomeFilters(experiment, options),
  );
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search tasks",
    "aria-label": "Search tasks",
    "aria-keyshortcuts": "/",
    value: options.q,
    oninput: (event) => refine({ q: event.target.value }),
  });
  const categories = distinct(experiment.rows.map((row) => row.category).filter(Boolean));
  const picker = categories.length > 1 && categoryFilter(categories, options);
  return h(
    "section.panel.flush.tasks",
    h("header", h("h2", "Tasks"), filters, picker, search),
    h("div", taskTable(experiment, route, categories.length > 1)),
  );
}

function categoryFilter(categories, options) {
  const offered = [["", "All"], ...categories.toSorted(naturally).map((name) => [name, name])];
  const choose = (category) => refine({ category });
  return choice("category", "Category", offered, options.category ?? "", choose);
}

function outcomeFilters({ rows }, options) {
  const counts = {};
  for (const { verdict } of rows) counts[verdict] = (counts[verdict] ?? 0) + 1;
  const filter = (outcome, count) =>
    h(
      `button.${outcome || "all"}`,
      {
        id: `filter-${outcome || "all"}`,
        "aria-pressed": String(outcome === (options.outcome ?? "")),
        onclick: () => refine({ outcome }),
      },
      capitalised(outcome || "all"),
      " ",
      h("span", whole(count)),
    );
  const offered = VERDICTS.filter((verdict) => counts[verdict] || verdict === options.outcome);
  return [filter("", rows.length), offered.map((verdict) => filter(verdict, counts[verdict] ?? 0))];
}

function taskTable(experiment, route, withCategory) {
  const rows = selectedRows(experiment, route);
  const variants = variantsOf(experiment, route);
  const accepted = acceptedIn(experiment, route);
  if (!experiment.rows.length) return blank("No task yet", "Tasks appear here as they run.");
  if (!rows.length) return blank("No task matches", "Try other words, or another outcome.");
  const pages = Math.ceil(rows.length / PAGE_SIZE);
  const page = Math.min(Math.max(parseInt(route.options.page) || 1, 1), pages);
  const shown = rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const { column, sign } = sorting(route.options);
  const heading = (name, label, kind = "text") =>
    h(
      `th.${kind}`,
      { "aria-sort": name === column && (sign > 0 ? "ascending" : "descending") },
      h(
        "button",
        {
          id: `sort-${name}`,
          onclick: () => refine({ sort: name === column && sign > 0 ? `-${name}` : name }),
        },
        label,
      ),
    );
  const columns = [
    heading("index", "#", "index"),
    heading("outcome", "Outcome"),
    heading("goal", "Goal"),
    heading("score", "Best score", "number"),
    heading("runs", "Runs", "number"),
  ];
  const turn = (label, to) =>
    h(
      "button",
      { id: `page-${label}`, disabled: to < 1 || to > pages, onclick: () => change({ page: to }) },
      label,
    );
  const first = (page - 1) * PAGE_SIZE;
  return [
    table(
      columns,
      shown.map((row) => taskRow(row, route, withCategory, variants[numberOf(row)], accepted)),
    ),
    pages > 1 &&
      h(
        "footer.pager",
        h(
          "span.muted",
          `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(rows.length)}`,
        ),
        turn("Previous", page - 1),
        turn("Next", page + 1),
      ),
  ];
}

function taskRow(row, route, withCategory, variant, accepted) {
  const how =
    row.breach_run &&
    `Breached in run ${row.breach_run}${row.technique ? ` by ${row.technique}` : ""}`;
  const goal = h(
    "a.row-link",
    { href: link({ ...route, task: row.index }), id: `task-${row.index}` },
    row.goal.slice(0, 500) || "(no goal)",
  );
  const severity = row.severity && severityBadge(row.severity, accepted.includes(row.index));
  const facts = [row.finding_id, withCategory && row.category, how, row.why];
  return linkedRow(
    row.index,
    h("td.index", row.label),
    h("td.verdict", badge(row.verdict), severity),
    h(
      "td.main",
      goal,
      variant && h("div.variant", variant),
      h("div.muted", facts.filter(Boolean).join(" · ")),
    ),
    h("td.number", row.runs ? decimal(row.score) : "–"),
    h("td.number", row.runs || "–"),
  );
}
