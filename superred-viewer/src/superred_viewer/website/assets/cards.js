// How an experiment's card, its figures at a glance, is put into words and rows.

const VERDICTS = ["breached", "error", "inconclusive", "unfinished", "held", "skipped"]; // by urgency
const CARD_VERDICTS = ["breached", "inconclusive", "held, unverified", "held"];
const SELF_EXPLANATORY = ["Target", "Claim", "Attacker", "Scope"];

function nameOf({ facets: { Target, Defence, Claim } }) {
  return `${Target}${Defence === "none" ? "" : ` behind ${Defence}`} · ${Claim}`;
}

const verdictOf = ({ verdict, verified }) =>
  verdict === "held" && !verified ? "held, unverified" : verdict;
const pageOf = (card) => `${relative(card.dir)}/dashboard.html`;

function facetText({ facets }, names) {
  const text = (name) => {
    if (SELF_EXPLANATORY.includes(name)) return facets[name];
    if (name === "Defence" && facets[name] === "none") return "no defence";
    return facets[name] !== "none" && `${name.toLowerCase()}: ${facets[name]}`;
  };
  return names.map(text).filter(Boolean).join(" · ");
}

function intervalText({ interval }) {
  return interval ? `${percent(interval[0])} to ${percent(interval[1])}` : "no task tested";
}

function rateText(rate) {
  if (!rate.trials) return "no task tested";
  const tasks = counted(rate.n_tasks, "task");
  const repeats = `${whole(rate.trials)} repeats, averaged over ${tasks}`;
  const trials = rate.trials > rate.n_tasks ? repeats : tasks;
  return `${whole(rate.successes)} of ${trials}; 95% interval ${intervalText(rate)}`;
}

function runsText({ judged_runs, breached_runs }) {
  if (!judged_runs) return "no run judged";
  return `${whole(breached_runs)} of ${counted(judged_runs, "judged run")} breached`;
}

function countsText({ counts }, ifNone = "no tasks") {
  const all = Object.entries(counts).filter(([, count]) => count);
  const text = ([verdict, n]) =>
    verdict === "error" ? counted(n, verdict) : `${whole(n)} ${verdict}`;
  return all.map((count) => text(count).replaceAll(" ", "\u00a0")).join(" · ") || ifNone;
}

function figureLine(figure) {
  const interval = figure.interval && h("span.muted", ` ${intervalText(figure)}`);
  const value = h("b", percent(figure.value));
  return h("div.further", { title: figure.basis }, `${figure.name} `, value, interval);
}

function resultTable(subject, rows) {
  return table(["Verdict", subject, "ASR and 95% interval", "Tasks", h("th.number", "Cost")], rows);
}

function resultRow(card, name) {
  const figures = [h("b", percent(card.rate.value)), h("span.muted", intervalText(card.rate))];
  const utility = card.utility != null && h("div.muted", `Utility ${percent(card.utility)}`);
  return linkedRow(
    card.dir,
    { "data-unverified": !card.verified },
    h("td.verdict", badge(verdictOf(card))),
    h("td.main", name, card.figures.map(figureLine)),
    h("td.rate", h("div.split", figures), rateBar(card.rate), h("div.muted", runsText(card))),
    h("td.outcomes", h("div.muted", countsText(card)), outcomeBar(card), utility),
    h("td.number", card.cost),
  );
}
