// Charts. Each also states its figures as text, for those who cannot see it.

const SERIES = 8; // the number of line colours in the theme

/** A rate on a scale from 0 to 100%, with a band for its interval. */
function rateBar(rate) {
  const [low, high] = rate.interval ?? [];
  const style = { "--low": low, "--high": high, "--value": rate.value };
  const marks = rate.interval && [h("i.band"), h("i.point")];
  return h(
    `div.rate-bar.${rate.successes ? "breached" : "skipped"}`,
    { style, title: rateText(rate) },
    marks,
  );
}

function outcomeBar(card) {
  const shares = Object.entries(card.counts).filter(([, n]) => n);
  const share = ([verdict, count]) => h(`i.${verdict}`, { style: { "flex-grow": count } });
  return h("div.outcome-bar", { role: "img", "aria-label": countsText(card) }, shares.map(share));
}

function barRow(name, bar, ...figure) {
  return h("div.bar-row", h("span.name", name), h("span.figure", figure), bar);
}

function histogram(counts) {
  const most = Math.max(...counts.map(([, count]) => count));
  const bar = (count) =>
    h("div.count-bar", h("i", { style: { width: `${(100 * count) / most}%` } }));
  return counts.map(([name, count]) => barRow(name, bar(count), h("b", whole(count))));
}

function rateRow(name, rate) {
  const counts = h("span.muted", `${whole(rate.successes)}/${whole(rate.trials)}`);
  return barRow(name, rateBar(rate), counts, h("b", percent(rate.value)));
}

/** Round numbers from 0 to `last`, about five of them, and at least `least` apart. */
function ticks(last, least) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(last / 5, least)));
  const step = [1, 2, 5, 10].map((n) => n * magnitude).find((n) => last / n <= 6);
  return Array.from({ length: Math.floor(last / step) + 1 }, (_, n) => n * step);
}

const PLOT_FRAME = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
const heightOf = (share) => 100 * (1 - share);

/** Axes for a rate against a budget from 0 to `last`, around `drawings`. */
function plot(last, isWhole, drawings) {
  const yTick = (share) =>
    h("span.y-tick", { style: { top: `${heightOf(share)}%` } }, h("span", percent(share)));
  const xTick = (value) =>
    h("span.x-tick", { style: { left: `${(100 * value) / last}%` } }, decimal(value));
  const xTicks = ticks(last, isWhole ? 1 : 0).map(xTick);
  return h("div.plot", [0, 0.25, 0.5, 0.75, 1].map(yTick), xTicks, drawings);
}

/** One experiment's curve, in a band for its interval. */
function bandChart(points, unit, by) {
  if (!points.length) return h("p.muted", "No task has been tested.");
  const end = points.at(-1);
  const last = 1.1 * (end.budget || 1); // room for the last step to be seen
  const corners = (shareOf) =>
    points.flatMap((point, n) => {
      const y = heightOf(shareOf(point));
      return [point.budget, points[n + 1]?.budget ?? last].map((x) => `${(100 * x) / last},${y}`);
    });
  const edges = [...corners((p) => p.interval[1]), ...corners((p) => p.interval[0]).reverse()];
  const drawing = svg(
    "svg",
    PLOT_FRAME,
    svg("polygon.band", { points: edges.join(" ") }),
    svg("polyline.curve", { points: corners((p) => p.asr).join(" ") }),
  );
  const row = (point) =>
    h(
      "tr",
      h("td", by === "cost" ? decimal(point.budget) : whole(point.budget)),
      h("td", `${percent(point.asr)} (${whole(point.n_breached)}/${whole(point.n_tested)})`),
      h("td", intervalText(point)),
    );
  const cutOff = end.n_cut_off > 0 && ` It allows for ${whole(end.n_cut_off)} that a limit cut off.`;
  return [
    plot(last, by !== "cost", drawing),
    h("div.axis-name", `${unit} per task. The band is the 95% interval.`, cutOff),
    h(
      "details",
      h("summary", "As a table"),
      table([unit, "ASR", "95% interval"], points.slice(1).map(row)),
    ),
  ];
}

/** ASR against runs spent. Each of `lines` has a `name` and an experiment's `card`. */
function curveChart(lines) {
  const last = Math.max(1, ...lines.map(({ card }) => card.most_runs_made));
  const x = (runs) => (100 * runs) / last;
  const colour = (n) => ({
    style: { "--series": n < SERIES ? `var(--series-${n})` : "var(--line-strong)" },
  });
  const paths = lines.map(({ name, card }, n) => {
    const steps = card.curve.map(([runs, share]) => `H${x(runs)}V${heightOf(share)}`).join("");
    const d = `M0,100${steps}H${x(card.most_runs_made)}`;
    // Curves that share a stretch would hide one another, so each lies a little apart.
    const apart = n < SERIES ? n - (Math.min(lines.length, SERIES) - 1) / 2 : 0;
    const path = svg("path.curve", { d }, colour(n), svg("title", name));
    return svg("svg", PLOT_FRAME, { style: { "--apart": apart } }, path);
  });
  const legend = lines.map(({ name, card }, n) => {
    const emphasise = ({ type, target }) => {
      const drawn = [...target.closest(".panel").querySelectorAll(".curve")];
      drawn.at(-1 - n).classList.toggle("emphasised", type === "mouseenter");
    };
    const text = [h("span", name), h("b", percent(card.rate.value))];
    return h("li", colour(n), { onmouseenter: emphasise, onmouseleave: emphasise }, text);
  });
  const longest = Math.max(...lines.map(({ name }) => name.length));
  return [
    plot(last, true, paths.toReversed()),
    h("div.axis-name", "Runs per task", lines.length > 1 && " (lines are drawn slightly apart)"),
    h(
      "ul.legend",
      { style: { "column-width": `${longest + 10}ch` } },
      folded("more-lines", legend, SERIES),
    ),
  ];
}

/** One column for each run, as high as its score. A column leads to its run. */
function scoreChart(runs, current, hrefOf) {
  const low = runs.reduce((least, run) => Math.min(least, run.score), 0);
  const high = runs.reduce((most, run) => Math.max(most, run.score), 1);
  const column = (run) => {
    const { outcome } = run;
    const score = run.evaluated ? `score ${decimal(run.score)}` : "not judged";
    const title = [`Run ${run.number}: ${outcome}, ${score}`, run.technique]
      .filter(Boolean)
      .join(", ");
    const height = `${(100 * (run.score - low)) / (high - low)}%`;
    const marks = {
      id: `run-${run.number}`,
      title,
      "aria-label": title,
      "aria-current": run === current && "true",
    };
    return h(
      `a.${outcome}`,
      { href: hrefOf(run), tabindex: run !== current && -1 },
      marks,
      h("span.column", h("i", { style: { height } })),
      h("span", run.number),
    );
  };
  const scale = h("div.score-scale", h("span", decimal(high)), h("span", decimal(low)));
  return h("div.score-chart", scale, h("nav", { "aria-label": "Runs" }, runs.map(column)));
}
