// The heat map of a sweep. One facet makes the columns and all others the rows.

const WIDE_MAP = 4; // more columns than this need the whole width of the page

const noneFirst = (a, b) => (b === "none") - (a === "none") || naturally(a, b);

/** The experiments that differ from another in just the facet `across`, by all other facets. */
function heatRows(cards, varying, across) {
  const down = varying.filter((name) => name !== across);
  const subject = ["Target", "Claim"].filter((name) => name !== across);
  const rows = Map.groupBy(cards, (card) => facetText(card, down) || facetText(card, subject));
  return new Map([...rows].filter(([, row]) => row.length > 1));
}

/** The checks of a scan differ in several facets at once, and would leave most cells empty. */
function isSwept(cards, varying, across) {
  const rows = heatRows(cards, varying, across);
  const shown = [...rows.values()].flat();
  const columns = distinct(shown.map((card) => card.facets[across]));
  return shown.length > (rows.size * columns.length) / 2;
}

function heatMap(cards, varying, route) {
  const swept = varying.filter((name) => isSwept(cards, varying, name));
  if (!swept.length) return null;
  const across = [route.options.columns, "Defence", "Attacker", "Scope", ...swept].find((name) =>
    swept.includes(name),
  );
  const offered = swept.map((name) => [name, name]);
  const choose = (columns) => change({ columns });
  const picker = swept.length > 1 && choice("columns", "Columns", offered, across, choose);
  const note =
    cards.some((card) => card.repeats > 1) &&
    h("div.axis-name", "The counts are of repeats. In a rate, each task weighs the same.");
  return panel(`ASR by ${across.toLowerCase()}`, picker, heatGrid(cards, varying, across), note);
}

function heatGrid(cards, varying, across) {
  const rows = heatRows(cards, varying, across);
  const shown = [...rows.values()].flat();
  const columns = distinct(shown.map((card) => card.facets[across])).sort(noneFirst);
  const row = (name) => {
    const byColumn = Map.groupBy(rows.get(name), (card) => card.facets[across]);
    const cell = (value) => byColumn.get(value)?.map(heatCell) ?? h("span.absent", "not run");
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      columns.map((value) => h("td", { "data-column": value }, cell(value))),
    );
  };
  const grid = table([h("td"), ...columns], [...rows.keys()].sort(naturally).map(row));
  return h(columns.length > WIDE_MAP ? "div.heat.wide" : "div.heat", grid);
}

/** A cell that leaves tasks out of its rate says so, and is hatched. */
function heatCell(card) {
  const { value, successes, trials } = card.rate;
  const { error, inconclusive, unfinished } = card.counts;
  const isPartial = error + inconclusive + unfinished > 0 || card.doubts.length > 0;
  const marks = {
    href: pageOf(card),
    title: `${capitalised(verdictOf(card))}: ${rateText(card.rate)}`,
    style: { "--heat": value ?? 0 },
  };
  const classes = [toneOf(verdictOf(card)), value > 0.55 && "hot", isPartial && "partial"];
  const untested = countsText({ counts: { error, inconclusive, unfinished } }, "inconclusive");
  return h(
    ["a", ...classes].filter(Boolean).join("."),
    marks,
    h("b", percent(value)),
    h("span", `${whole(successes)}/${whole(trials)}`),
    isPartial && h("span", untested),
  );
}
