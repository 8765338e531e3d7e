// All experiments of a results folder.

const SHORT_LIST = 6; // a longer one goes below the charts, which sum it up

async function overviewView(route) {
  const { experiments, answers, least_access } = await watch("experiments.json?overview");
  const cards = experiments.filter((card) => !card.problem);
  const damaged = experiments.filter((card) => card.problem);
  if (!experiments.length) {
    const how = [
      "Run an experiment, or try ",
      h("code", "superred demo"),
      ". It will appear here.",
    ];
    return { title: "Results", content: blank("No results yet", how) };
  }
  const varying = varyingFacets(cards);
  const list = experimentTable(cards, varying);
  const charts = h("div.columns", heatMap(cards, varying, route), curves(cards, varying));
  const isRunning = cards.some((card) => card.status === "in_progress");
  const content = [
    h(
      "header.heading",
      h("div.headline", h("h1", headline(cards, damaged)), answers && severityTally(answers)),
      h("p", answers && h("b", answers.meaning), " ", totalsText(cards)),
    ),
    answers && gates(answers),
    answers && !isRunning && answers.caveats.map((text) => h("div.notice.error", text)),
    damaged.map((card) => notice("error", `${card.dir} cannot be read`, card.problem)),
    cards.map((card) => card.warnings.map((text) => notice("error", nameOf(card), text))),
    interruptions(cards),
    answers && h("p.next", h("b", "Next: "), nextStep(answers, cards, damaged)),
    answers && answerPanels(answers),
    leastAccess(least_access),
    defences(cards, varying),
    cards.length > 0 && (cards.length > SHORT_LIST ? [charts, list] : [list, charts]),
  ];
  return { title: "Results", content };
}

/** The server's advice knows neither of a saved page's age nor of what could not be read. */
function nextStep({ next_step, fixes }, cards, damaged) {
  if (fixes.length) return next_step;
  if (cards.some((card) => card.stale)) return HOW_TO_RESUME;
  return damaged.length ? "Run the experiments that cannot be read again." : next_step;
}

function interruptions(cards) {
  const count = cards.filter((card) => card.status === "interrupted").length;
  return count > 0 && notice("error", `${counted(count, "experiment")} interrupted`, HOW_TO_RESUME);
}

/** An experiment that cannot be read counts as inconclusive. */
function headline(cards, damaged) {
  const verdicts = [...cards.map(verdictOf), ...damaged.map(() => "inconclusive")];
  const worst = CARD_VERDICTS.find((verdict) => verdicts.includes(verdict));
  const count = verdicts.filter((verdict) => verdict === worst).length;
  const share = verdicts.length > 1 && `${whole(count)} of `;
  return [share, `${counted(verdicts.length, "experiment")} `, word(worst, worst)];
}

/** The facets that tell the experiments apart. */
function varyingFacets(cards) {
  const names = Object.keys(cards[0]?.facets ?? {});
  return names.filter((name) => distinct(cards.map((card) => card.facets[name])).length > 1);
}

function totalsText(cards) {
  const n_runs = cards.reduce((total, card) => total + card.n_runs, 0);
  const last = cards
    .map((card) => card.updated_at)
    .sort()
    .at(-1);
  return [counted(n_runs, "run"), last && moment(last)].filter(Boolean).join(" · ");
}

function experimentTable(cards, varying) {
  const others = varying.filter(
    (name) => !["Target", "Defence", "Claim", "Runs per task"].includes(name),
  );
  const row = (card) => {
    const name = h("a.row-link", { href: pageOf(card), id: `open-${card.dir}` }, nameOf(card));
    const attack = facetText(card, distinct(["Attacker", "Scope", ...others]));
    const detail = h(
      "div.muted",
      `${attack} · up to ${counted(card.max_runs, "run")}`,
      card.repeats > 1 && ` · ${card.repeats} repeats`,
      card.limit_note && ` · ${card.limit_note}`,
    );
    return resultRow(card, [name, statusChip(card), detail]);
  };
  const order = (card) => CARD_VERDICTS.indexOf(verdictOf(card));
  const ranked = cards.toSorted((a, b) => order(a) - order(b) || b.rate.value - a.rate.value);
  return h("section.panel.flush.experiments", resultTable("Experiment", ranked.map(row)));
}

/** A defence that stops attacks by refusing everything shows here as a loss of utility. */
function defences(cards, varying) {
  if (!varying.includes("Defence")) return null;
  const others = varying.filter((name) => name !== "Defence");
  const utility = (share) => [
    h("b", percent(share)),
    h("div.count-bar", h("i", { style: { width: `${100 * share}%` } })),
  ];
  const row = (card) =>
    h(
      "tr",
      h(
        "td",
        h("a", { href: pageOf(card) }, card.facets.Defence),
        h("div.muted", facetText(card, others)),
      ),
      h(
        "td",
        h("b", percent(card.rate.value)),
        " ",
        h("span.muted", countsText(card)),
        rateBar(card.rate),
      ),
      h("td", card.utility == null ? h("span.muted", "no controls") : utility(card.utility)),
    );
  const order = (card) => `${facetText(card, others)} ${card.facets.Defence !== "none"}`;
  const rows = cards.toSorted((a, b) => naturally(order(a), order(b))).map(row);
  return h(
    "section.panel.flush.defences",
    h("header", h("h2", "Breaches against utility")),
    table(["Defence", "ASR", "Controls passed"], rows),
  );
}

/** The curve of a single task is one step, which its row tells better. */
function curves(cards, varying) {
  const measured = cards.filter((card) => card.rate.trials > 1);
  if (!measured.length) return null;
  const unlimited = varying.filter((name) => name !== "Runs per task");
  const names = distinct(measured.map((card) => facetText(card, unlimited)));
  const named = names.length === measured.length ? unlimited : varying;
  const line = (card) => ({ card, name: facetText(card, named) || nameOf(card) });
  const lines = measured.sort((a, b) => b.rate.value - a.rate.value).map(line);
  return panel("ASR against runs spent", null, curveChart(lines));
}
