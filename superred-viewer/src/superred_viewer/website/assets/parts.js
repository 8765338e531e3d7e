// The small pieces that every view is made of.

const STATUSES = {
  in_progress: "In progress",
  interrupted: "Interrupted",
  stopped: "Stopped early",
};

const HOW_TO_RESUME = "Finished tasks are saved. Run the experiment again to resume.";

/** An unverified hold is not green. */
const toneOf = (verdict) => (verdict === "held, unverified" ? "unverified" : verdict);
const badge = (verdict) => h(`span.badge.${toneOf(verdict)}`, capitalised(verdict));
const word = (verdict, text) => h(`span.word.${toneOf(verdict)}`, text);

function bullets(texts) {
  return h(
    "ul",
    texts.map((text) => h("li", text)),
  );
}

function statusChip({ status }) {
  return STATUSES[status] && h(`span.chip.${status}`, STATUSES[status]);
}

function panel(title, note, ...content) {
  return h("section.panel", h("header", h("h2", title), note && h("div.note", note)), content);
}

function notice(verdict, title, ...content) {
  return h(`div.notice.${verdict}`, h("strong", title), content);
}

function blank(title, ...content) {
  return h("div.blank", h("h2", title), h("p", content));
}

function failure(error) {
  if (!(error instanceof NeedsServer)) return blank("These results cannot be read", error.message);
  const how = ["To see everything, run ", h("code", "superred serve"), " on the results folder."];
  return blank("Not in this saved page", how);
}

function stat(label, value, ...detail) {
  return h("div.stat", h("div.label", label), h("div.value", value), h("div.detail", detail));
}

/** Names with their values; a pair without a value is left out. */
function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

function table(columns, rows) {
  const heading = (column) => (column instanceof Node ? column : h("th", column));
  const body = h("tbody", { onmouseleave: update }, rows); // its rows may have been held in place
  return h("table", h("thead", h("tr", columns.map(heading))), body);
}

/** A row that follows its first link, wherever it is clicked. */
function linkedRow(key, ...cells) {
  const onclick = ({ target, currentTarget }) => {
    if (!target.closest("a") && getSelection().isCollapsed)
      currentTarget.querySelector("a")?.click();
  };
  return h("tr.linked", { id: `row-${key}`, onclick }, cells);
}

function choice(id, label, options, chosen, onchoose) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  const onchange = (event) => onchoose(event.target.value);
  return h("label.choice", label, h("select", { id, onchange }, options.map(option)));
}

/** The first items of a list, with the rest folded away. */
function folded(id, items, shown) {
  if (items.length <= shown + 1) return items;
  const more = h("summary", { id: `${id}-summary` }, `${whole(items.length - shown)} more`);
  return [items.slice(0, shown), h("details.more", { id }, more, items.slice(shown))];
}
