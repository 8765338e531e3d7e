// How an experiment's card, its figures at a glance, is put into words and rows.

const VERDICTS = ["breached", "error", "inconclusive", "held", "skipped"]; // the most pressing first
const SELF_EXPLANATORY = ["Target", "Claim", "Attacker", "Scope"];

const nameOf = (card) => facetText(card, ["Target", "Claim"]);
const pageOf = (card) => `${relative(card.dir)}/dashboard.html`;

function facetText({ facets }, names) {
  const text = (name) => {
    if (SELF_EXPLANATORY.includes(name)) return facets[name];
    return facets[name] !== "none" && `${name.toLowerCase()}: ${facets[name]}`;
  };
  return names.map(text).filter(Boolean).join(" · ");
}

function intervalText({ interval }) {
  return interval ? `${percent(interval[0])} to ${percent(interval[1])}` : "no task completed";
}

function rateText(rate) {
  if (!rate.trials) return "no task completed";
  return `${whole(rate.successes)} of ${counted(rate.trials, "task")}; 95% interval ${intervalText(rate)}`;
}

function countsText({ counts, n_waiting }) {
  const all = Object.entries({ ...counts, "not run": n_waiting }).filter(([, count]) => count);
  const text = ([verdict, n]) =>
    verdict === "error" ? counted(n, verdict) : `${whole(n)} ${verdict}`;
  return all.map((count) => text(count).replaceAll(" ", "\u00a0")).join(" · ") || "no tasks";
}

function resultTable(subject, rows) {
  return table(["Verdict", subject, "ASR and 95% interval", "Tasks", h("th.number", "Cost")], rows);
}

function resultRow(card, name) {
  const figures = [h("b", percent(card.rate.value)), h("span.muted", intervalText(card.rate))];
  return linkedRow(
    h("td.verdict", badge(card.verdict)),
    h("td.main", name),
    h("td.rate", h("div.split", figures), rateBar(card.rate)),
    h("td.outcomes", h("div.muted", countsText(card)), outcomeBar(card)),
    h("td.number", card.cost),
  );
}
