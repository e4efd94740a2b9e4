// The plots of one study. `data` is what trial_data.cpp writes; a trial is an index into its lists.

const roleNames = { winner: "winner", default: "default", api: "occupancy API" };
const heatSteps = [1.02, 1.05, 1.1, 1.25, 1.5, 2, 4, Infinity];

function trialText(data, trial) {
  const settings = data.columns.filter((column) => column.kind === "setting" && column.of[trial] >= 0);
  const lines = settings.map((column) => `${column.label} = ${column.values[column.of[trial]]}`);
  return [timeText(data.time_us[trial]), ...lines].join("\n");
}

// The fastest of the trials with each key.
function fastestBy(data, trials, keyOf) {
  const fastest = new Map();
  for (const trial of trials) {
    const other = fastest.get(keyOf(trial));
    if (other === undefined || data.time_us[trial] < data.time_us[other]) fastest.set(keyOf(trial), trial);
  }
  return fastest;
}

// The mean log of how much slower trials are than the fastest of their group. Groups of one say nothing.
function meanLoss(data, trials, groupOf) {
  const fastest = fastestBy(data, trials, groupOf);
  const compared = new Set(trials.filter((trial) => fastest.get(groupOf(trial)) !== trial).map(groupOf));
  const losses = trials
    .filter((trial) => compared.has(groupOf(trial)))
    .map((trial) => Math.log(data.time_us[trial] / data.time_us[fastest.get(groupOf(trial))]));
  return losses.length > 0 ? losses.reduce((sum, loss) => sum + loss, 0) / losses.length : null;
}

// A number for each trial and a step for each setting, such that taking a setting's steps off leaves the others.
function settingCodes(data, columns) {
  const steps = columns.map((_, index) => Math.floor(2 ** 32 * (Math.sqrt(2 + index * 1.37) % 1)));
  const codeOf = (trial) => columns.reduce((code, column, index) => code + steps[index] * column.of[trial], 0);
  return { steps, codes: Float64Array.from(data.time_us.keys(), codeOf) };
}

// A setting, with what a value picked blindly costs: among trials that differ in nothing else or, where there are none,
// among each value's best.
function weighed(data, correct, column, step, codes) {
  const trials = correct.filter((trial) => column.of[trial] >= 0);
  const fastest = [...fastestBy(data, trials, (trial) => column.of[trial]).values()];
  const others = (trial) => codes[trial] - step * column.of[trial];
  const cost = Math.exp(meanLoss(data, trials, others) ?? meanLoss(data, fastest, () => 0) ?? 0);
  return { ...column, trials, fastest: fastest.sort((a, b) => column.of[a] - column.of[b]), cost };
}

// One path holds all the dots, and only one dot for each two pixels, however many trials there are.
function drawDots(data, made, trials, xOf) {
  const dots = new Map();
  for (const trial of trials) {
    const [x, y] = [xOf(trial), made.y(data.time_us[trial])];
    const key = (x >> 1) * 4096 + (y >> 1);
    if (!dots.has(key)) dots.set(key, { x, y, trial });
  }
  const all = [...dots.values()];
  const d = all.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("");
  made.add("path", { class: all.length > 1500 ? "dots dense" : "dots", d });
  explainOnHover(made.svg, (x, y) => {
    const distance = (dot) => Math.hypot(dot.x - x, dot.y - y);
    const nearest = all.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return distance(nearest) < 24 ? trialText(data, nearest.trial) : null;
  });
}

// The roles differ in shape as well as colour, and the winner is drawn on top.
function drawMarks(data, made, trials, xOf) {
  const outlines = {
    api: "m0 -8l8 8l-8 8l-8 -8z",
    default: "m-5.5 -5.5h11v11h-11z",
    winner: "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0",
  };
  for (const [role, outline] of Object.entries(outlines)) {
    const trial = data.marks[role];
    if (trials.includes(trial))
      made.add("path", { class: `mark ${role}`, d: `M${xOf(trial)} ${made.y(data.time_us[trial])}${outline}` });
  }
}

function legend(data) {
  const roles = Object.keys(data.marks).map((role) => element("span", { class: `role ${role}` }, roleNames[role]));
  return element("p", { class: "legend" }, ...roles);
}

function drawSettings(holder, data, settings, y) {
  const cells = settings.map(() => element("div"));
  const rows = Math.ceil(cells.length / Math.max(1, Math.floor(holder.clientWidth / 255)));
  const style = `grid-template-columns: repeat(${Math.ceil(cells.length / rows)}, 1fr)`;
  const grid = element("div", { class: "multiples", style }, ...cells);
  const explanation = "A dot is a correct config, and the line joins each value's best. What matters most comes first.";
  holder.append(section("Time against each parameter", explanation, legend(data), grid));
  settings.forEach((setting, place) => {
    const made = chart(cells[place], { height: 220, x: bandScale(setting.values), y, xTitle: setting.label });
    const middle = (trial) => made.x(setting.of[trial]);
    const crowded = setting.trials.length > 2 * setting.values.length;
    const spread = crowded ? Math.min(36, 0.55 * (made.x(1) - made.x(0))) : 0;
    drawDots(data, made, setting.trials, (trial) => middle(trial) + spread * (((trial * 0.618034) % 1) - 0.5));
    const points = setting.fastest.map((trial) => `${middle(trial)},${made.y(data.time_us[trial])}`);
    made.add("polyline", { class: "best", points: points.join(" ") });
    drawMarks(data, made, setting.trials, middle);
  });
}

function drawHeat(holder, data, across, up) {
  const height = 62 + Math.min(340, 36 * up.values.length);
  const [x, y] = [bandScale(across.values), bandScale(up.values, 14)];
  const made = chart(holder, { height, x, y, xTitle: across.label, yTitle: up.label });
  const [cellWidth, cellHeight] = [made.x(1) - made.x(0), made.y(0) - made.y(1)];
  const cellOf = (trial) => up.of[trial] * across.values.length + across.of[trial];
  const placed = (trial) => across.of[trial] >= 0 && up.of[trial] >= 0;
  const fastest = fastestBy(data, across.trials.filter(placed), cellOf);
  const bestUs = extent(across.trials.map((trial) => data.time_us[trial]))[0];
  const gap = Math.min(cellWidth, cellHeight) > 8 ? 2 : 0;
  const [w, h] = [cellWidth - gap, cellHeight - gap];
  const square = (trial) => `M${made.x(across.of[trial]) - w / 2} ${made.y(up.of[trial]) - h / 2}h${w}v${h}h${-w}z`;

  const failed = new Map();
  for (const trial of data.time_us.keys())
    if (placed(trial) && !fastest.has(cellOf(trial))) failed.set(cellOf(trial), trial);
  const stepOf = (trial) => heatSteps.findIndex((most) => data.time_us[trial] / bestUs <= most);
  heatSteps.forEach((_, step) => {
    const trials = [...fastest.values()].filter((trial) => stepOf(trial) === step);
    made.add("path", { class: `heat${step}`, d: trials.map(square).join("") });
  });
  made.add("path", { class: "failed", d: [...failed.values()].map(square).join("") });
  if (w >= 36 && h >= 16) {
    for (const trial of [...fastest.values(), ...failed.values()]) {
      const us = data.time_us[trial];
      const place = { x: made.x(across.of[trial]), y: made.y(up.of[trial]) + 4, "text-anchor": "middle" };
      const label = us === null ? "fails" : `${(us / bestUs).toPrecision(3)}×`;
      made.add("text", { ...place, class: us !== null && stepOf(trial) < 3 ? "on-strong" : "on-weak" }, label);
    }
  }
  if (placed(data.marks.winner)) made.add("path", { class: "chosen", d: square(data.marks.winner) });
  explainOnHover(made.svg, (px, py) => {
    const [column, row] = [(px - made.box.left) / cellWidth, (made.box.bottom - py) / cellHeight].map(Math.floor);
    const trial = fastest.get(row * across.values.length + column);
    return column >= 0 && column < across.values.length && trial !== undefined ? trialText(data, trial) : null;
  });
}

// The place of the setting to show with the first. A knob that only the leading configs tried would leave the map
// nearly blank, so each counts by the share of cells that it fills.
function partnerOfFirst([first, ...others]) {
  const scores = others.map((other) => {
    const cells = new Set(first.trials.map((trial) => first.of[trial] * other.values.length + other.of[trial]));
    return (Math.log(other.cost) * cells.size) / (first.values.length * other.values.length);
  });
  return 1 + scores.indexOf(Math.max(...scores));
}

function drawHeatMap(holder, data, settings) {
  const partner = partnerOfFirst(settings);
  // The longer list goes across, where there is more room.
  const order = settings[0].values.length >= settings[partner].values.length ? [0, partner] : [partner, 0];
  const pickers = ["Across", "Up"].map((label, axis) => {
    const options = settings.map((setting) => element("option", {}, setting.label));
    return Object.assign(element("select", { "aria-label": label }, ...options), { selectedIndex: order[axis] });
  });
  const keys = heatSteps.map((most, step) => [`heat${step}`, most === Infinity ? "slower" : `≤${most}×`]);
  keys.push(["failed", "fails"]);
  const swatches = keys.map(([kind, text]) => element("span", { class: `key ${kind}` }, text));
  const area = element("div", { class: "heat" });
  const explanation = "Each cell's best time, over the best of all. The winner's is outlined; blanks were not tried.";
  holder.append(
    section("The two that matter most", explanation, element("p", { class: "controls" }, ...pickers), area,
      element("p", { class: "legend" }, ...swatches)),
  );
  const draw = () => {
    area.replaceChildren();
    drawHeat(area, data, ...pickers.map((picker) => settings[picker.selectedIndex]));
  };
  for (const picker of pickers) picker.onchange = draw;
  draw();
}

function drawOccupancy(holder, data, trials, y) {
  const x = linearScale(0, 103, (percent) => `${percent}%`);
  const made = chart(holder, { height: 260, x, y, xTitle: "theoretical occupancy" });
  const xOf = (trial) => made.x(data.occupancy[trial]);
  drawDots(data, made, trials, xOf);
  drawMarks(data, made, trials, xOf);
}

function drawProgress(holder, data, correct) {
  const lastS = extent(data.elapsed_s)[1];
  const moment = lastS > 0 ? (trial) => data.elapsed_s[trial] ?? 0 : (trial) => trial + 1;
  const end = lastS > 0 ? lastS : data.time_us.length;
  const records = [];
  for (const trial of [...correct].sort((a, b) => moment(a) - moment(b)))
    if (records.length === 0 || data.time_us[trial] < data.time_us[records.at(-1)]) records.push(trial);
  const x = linearScale(0, end, (value) => `${Number(value.toPrecision(6))}${lastS > 0 ? " s" : ""}`);
  const y = timeScale(records.map((trial) => data.time_us[trial]));
  const made = chart(holder, { height: 260, x, y, xTitle: lastS > 0 ? "wall time" : "configs tried" });
  const xOf = (trial) => made.x(moment(trial));
  const steps = records.map((trial) => `H${xOf(trial)}V${made.y(data.time_us[trial])}`).join("");
  const start = `M${xOf(records[0])} ${made.y(data.time_us[records[0]])}`;
  made.add("path", { class: "best", d: `${start}${steps}H${made.x(end)}` });
  drawDots(data, made, records, xOf);
  drawMarks(data, made, records, xOf);
}

function drawPlots(holder, data) {
  holder.replaceChildren();
  const correct = [...data.time_us.keys()].filter((trial) => data.time_us[trial] !== null);
  if (correct.length === 0) return;
  const y = timeScale(correct.map((trial) => data.time_us[trial]));
  const columns = data.columns.filter((column) => column.kind === "setting");
  const { steps, codes } = settingCodes(data, columns);
  const settings = columns
    .map((column, index) => weighed(data, correct, column, steps[index], codes))
    .filter((setting) => setting.trials.length > 0)
    .sort((a, b) => b.cost - a.cost);
  if (settings.length > 0) drawSettings(holder, data, settings, y);
  if (settings.length > 1) drawHeatMap(holder, data, settings);

  const resident = correct.filter((trial) => data.occupancy[trial] !== null);
  const occupancy = section("Time against occupancy", "More warps help only while the kernel waits on latency.");
  const progress = section("Best so far", "A long flat end suggests that more search would gain little.");
  holder.append(element("div", { class: "pair" }, ...(resident.length > 0 ? [occupancy] : []), progress));
  if (resident.length > 0) drawOccupancy(occupancy, data, resident, y);
  drawProgress(progress, data, correct);
}
