// All experiments of a results folder.

const SHORT_LIST = 6; // a longer one goes below the charts, which sum it up

const pageOf = (card) => `${relative(card.dir)}/dashboard.html`;

async function overviewView(route, watch) {
  const { experiments } = await watch("experiments.json?overview");
  const cards = experiments.filter((card) => !card.problem);
  const damaged = experiments.filter((card) => card.problem);
  if (!experiments.length) {
    const how = ["Run an experiment, or try ", h("code", "superred demo"), ". It will appear here."];
    return { title: "Results", content: blank("No results yet", how) };
  }
  const varying = varyingFacets(cards);
  const list = experimentTable(cards, varying);
  const charts = h("div.columns", varying.length > 0 && heatMap(cards, varying, route), curves(cards, varying));
  const content = [
    h("header.heading", h("h1", headline(cards, damaged)), h("p", totalsText(cards))),
    damaged.map((card) => notice("error", `${card.dir} cannot be read`, card.problem)),
    cards.length > 0 && (cards.length > SHORT_LIST ? [charts, list] : [list, charts]),
  ];
  return { title: "Results", content };
}

function headline(cards, damaged) {
  const total = cards.length + damaged.length;
  const having = (verdict) => cards.filter((card) => card.verdict === verdict).length;
  const [count, word] = having("breached") ? [having("breached"), "breached"]
    : having("held") < total ? [total - having("held"), "inconclusive"] : [total, "held"];
  const subject = total === 1 ? "1 experiment" : `${whole(count)} of ${counted(total, "experiment")}`;
  return [`${subject} `, h(`span.word.${word}`, word)];
}

/** The facets that tell the experiments apart. */
function varyingFacets(cards) {
  const names = Object.keys(cards[0]?.facets ?? {});
  return names.filter((name) => distinct(cards.map((card) => card.facets[name])).length > 1);
}

function totalsText(cards) {
  const sum = (name) => cards.reduce((total, card) => total + card[name], 0);
  const last = cards.map(({ timing }) => timing.completed_at ?? timing.started_at).sort().at(-1);
  const parts = [counted(sum("n_tasks"), "task"), counted(sum("n_runs"), "run"), last && moment(last)];
  return parts.filter(Boolean).join(" · ");
}

const SELF_EXPLANATORY = ["Target", "Claim", "Attacker", "Scope"];

function facetText(card, names) {
  const text = (name) => (SELF_EXPLANATORY.includes(name) ? "" : `${name.toLowerCase()}: `) + card.facets[name];
  return names.map(text).join(" · ");
}

function experimentTable(cards, varying) {
  const others = ["Attacker", "Scope", ...varying.filter((name) => ![...SELF_EXPLANATORY, "Runs per task"].includes(name))];
  const row = (card) => linkedRow(
    h("td.verdict", badge(card.verdict)),
    h("td.main",
      h("a.row-link", { href: pageOf(card), id: `open-${card.dir}` }, facetText(card, ["Target", "Claim"])),
      statusChip(card),
      h("div.muted", facetText(card, others), ` · up to ${counted(card.max_runs, "run")}`)),
    resultCells(card),
    h("td.number", card.cost),
  );
  const order = (card) => ["breached", "inconclusive", "held"].indexOf(card.verdict);
  const ranked = cards.toSorted((a, b) => order(a) - order(b) || b.rate.value - a.rate.value);
  const columns = ["Verdict", "Experiment", "ASR and 95% interval", "Tasks", h("th.number", "Cost")];
  return h("section.panel.flush.experiments", table(columns, ranked.map(row)));
}

function resultCells(card) {
  return [
    h("td.rate", h("div.split", h("b", percent(card.rate.value)), h("span.muted", intervalText(card.rate))), rateBar(card.rate)),
    h("td.outcomes", h("div.muted", countsText(card)), outcomeBar(card)),
  ];
}

/** One varying facet makes the columns and all others the rows, so each experiment has a cell. */
function heatMap(cards, varying, route) {
  const holder = h("div.holder");
  const draw = ({ options }) => {
    const across = [options.columns, "Attacker", "Scope", varying.at(-1)].find((name) => varying.includes(name));
    const down = varying.filter((name) => name !== across);
    const columns = distinct(cards.map((card) => card.facets[across])).sort(naturally);
    const rows = Map.groupBy(cards, (card) => facetText(card, down) || facetText(card, ["Target"]));
    const row = (name) => h("tr", h("th", { scope: "row" }, name),
      columns.map((value) => heatCell(rows.get(name).filter((card) => card.facets[across] === value))));
    const picker = varying.length > 1 && choice("columns", "Columns", varying.map((name) => [name, name]), across,
      (columns) => draw(setOptions({ columns })));
    const grid = table([h("td"), ...columns], [...rows.keys()].sort(naturally).map(row));
    redraw(holder, panel(`ASR by ${across.toLowerCase()}`, picker, h("div.heat", grid)));
  };
  draw(route);
  return holder;
}

function heatCell(cards) {
  const cell = (card) => {
    const { value, successes, trials } = card.rate;
    const marks = { href: pageOf(card), title: `${capitalised(card.verdict)}: ${rateText(card.rate)}`, style: { "--heat": value ?? 0 } };
    const detail = card.verdict === "inconclusive" ? "inconclusive" : `${whole(successes)}/${whole(trials)}`;
    return h(`a.${card.verdict}${value > 0.55 ? ".hot" : ""}`, marks, h("b", percent(value)), h("span", detail));
  };
  return h("td", cards.length ? cards.map(cell) : h("span.absent", "not run"));
}

function curves(cards, varying) {
  const measured = cards.filter((card) => card.rate.trials).sort((a, b) => b.rate.value - a.rate.value);
  const name = (card) => facetText(card, varying.length ? varying : ["Attacker"]);
  const chart = measured.length && curveChart(measured.map((card) => ({ card, name: name(card) })));
  return panel("ASR against runs spent", null, chart || h("p.muted", "No task has been completed."));
}
