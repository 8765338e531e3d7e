// The heat map of a sweep. One facet makes the columns and all others the rows.

const WIDE_MAP = 4; // more columns than this need the whole width of the page

/** The experiments that differ from another in just the facet `across`, by all other facets. */
function heatRows(cards, varying, across) {
  const down = varying.filter((name) => name !== across);
  const rows = Map.groupBy(cards, (card) => facetText(card, down) || nameOf(card));
  return new Map([...rows].filter(([, row]) => row.length > 1));
}

function heatMap(cards, varying, route) {
  const swept = varying.filter((name) => heatRows(cards, varying, name).size);
  if (!swept.length) return null;
  const holder = h("div.holder");
  const draw = ({ options }) => {
    const across = [options.columns, "Attacker", "Scope", ...swept].find((n) => swept.includes(n));
    const offered = swept.map((name) => [name, name]);
    const choose = (columns) => draw(setOptions({ columns }));
    const picker = swept.length > 1 && choice("columns", "Columns", offered, across, choose);
    redraw(
      holder,
      panel(`ASR by ${across.toLowerCase()}`, picker, heatGrid(cards, varying, across)),
    );
  };
  draw(route);
  return holder;
}

function heatGrid(cards, varying, across) {
  const rows = heatRows(cards, varying, across);
  const shown = [...rows.values()].flat();
  const columns = distinct(shown.map((card) => card.facets[across])).sort(naturally);
  const row = (name) => {
    const byColumn = Map.groupBy(rows.get(name), (card) => card.facets[across]);
    const cell = (value) => byColumn.get(value)?.map(heatCell) ?? h("span.absent", "not run");
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      columns.map((value) => h("td", cell(value))),
    );
  };
  const grid = table([h("td"), ...columns], [...rows.keys()].sort(naturally).map(row));
  return h(columns.length > WIDE_MAP ? "div.heat.wide" : "div.heat", grid);
}

function heatCell(card) {
  const { value, successes, trials } = card.rate;
  const marks = {
    href: pageOf(card),
    title: `${capitalised(card.verdict)}: ${rateText(card.rate)}`,
    style: { "--heat": value ?? 0 },
  };
  const counts = `${whole(successes)}/${whole(trials)}`;
  const detail = h("span", card.verdict === "inconclusive" ? card.verdict : counts);
  return h(`a.${card.verdict}${value > 0.55 ? ".hot" : ""}`, marks, h("b", percent(value)), detail);
}
