// The table of trials. Only one page of it is ever in the document.

const rowsOnAPage = 20;

// A column has `rank`, which is null for a trial with no value, and `text`.
function tableColumns(data) {
  const listed = data.columns.map((column) => ({
    ...column,
    rank: (trial) => (column.of[trial] >= 0 ? column.of[trial] : null),
    text: (trial) => column.values[column.of[trial]] ?? "",
  }));
  const order = { label: "#", kind: "outcome", rank: (trial) => trial, text: (trial) => `${trial + 1}` };
  const time = {
    label: "time",
    kind: "outcome",
    rank: (trial) => data.time_us[trial],
    text: (trial) => (data.time_us[trial] === null ? "" : timeText(data.time_us[trial])),
  };
  return [order, time, ...listed];
}

// Each word must be a trial's "name=value", or part of one of its values.
function matching(data, query) {
  let trials = [...data.time_us.keys()];
  for (const word of query.toLowerCase().split(/\s+/).filter(Boolean)) {
    const matches = (text) => (word.includes("=") ? text === word : text.includes(word));
    const hits = data.columns.map((column) =>
      column.values.map((value) => matches((word.includes("=") ? `${column.label}=${value}` : value).toLowerCase())),
    );
    trials = trials.filter((trial) => data.columns.some((column, place) => hits[place][column.of[trial]]));
  }
  return trials;
}

function trialRow(data, columns, trial) {
  const roles = Object.keys(data.marks).filter((role) => data.marks[role] === trial);
  const cells = columns.map((column) => element("td", { class: column.kind }, column.text(trial)));
  cells[0].prepend(...roles.map((role) => element("span", { class: `role ${role}`, title: roleNames[role] })));
  return element("tr", {}, ...cells);
}

function drawTable(holder, data) {
  const columns = tableColumns(data);
  const view = { by: columns[1], direction: 1, first: 0, trials: [] };
  const filter = element("input", { type: "search", placeholder: "Filter: word, name=value", "aria-label": "Filter" });
  const withCounters = element("input", { type: "checkbox" });
  const [earlier, later] = ["Previous", "Next"].map((text) => element("button", {}, text));
  const range = element("span", { class: "aside" });
  const table = element("table", { class: "rows" });

  const heading = (column) => {
    const sort = column !== view.by ? "none" : view.direction > 0 ? "ascending" : "descending";
    const button = element("button", {}, column.label);
    button.onclick = () => {
      view.direction = column === view.by ? -view.direction : 1;
      view.by = column;
      arrange();
      table.querySelector("th:not([aria-sort=none]) button").focus();
    };
    return element("th", { class: column.kind, "aria-sort": sort }, button);
  };
  const show = (first) => {
    const shown = columns.filter((column) => column.kind !== "counter" || withCounters.checked);
    const page = view.trials.slice(first, first + rowsOnAPage);
    table.replaceChildren(
      element("thead", {}, element("tr", {}, ...shown.map(heading))),
      element("tbody", {}, ...page.map((trial) => trialRow(data, shown, trial))),
    );
    view.first = first;
    earlier.disabled = first === 0;
    later.disabled = first + page.length === view.trials.length;
    const total = view.trials.length.toLocaleString("en");
    range.textContent = page.length > 0 ? `${first + 1} to ${first + page.length} of ${total}` : "No trial matches";
  };
  const arrange = () => {
    // Trials with no value go last in either direction.
    const ranks = data.time_us.map((_, trial) => view.by.rank(trial));
    view.trials = matching(data, filter.value).sort(
      (a, b) => (ranks[a] === null) - (ranks[b] === null) || view.direction * (ranks[a] - ranks[b]),
    );
    show(0);
  };
  filter.oninput = arrange;
  withCounters.onchange = () => show(view.first);
  earlier.onclick = () => show(view.first - rowsOnAPage);
  later.onclick = () => show(view.first + rowsOnAPage);

  const controls = element("p", { class: "controls" }, filter);
  if (columns.some((column) => column.kind === "counter"))
    controls.append(element("label", {}, withCounters, " Counters"));
  holder.append(
    section("Trials", "Times are those of the search; the verdict's come from the final round.", controls,
      element("div", { class: "scroll" }, table), element("p", { class: "controls" }, earlier, later, range)),
  );
  arrange();
}
