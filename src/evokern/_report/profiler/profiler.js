// The controls, and what they redraw. Slow work is done by generators, a slice at a time, so the page never stalls.

const SLICE = 20; // milliseconds
const TRACE_POINTS = [5, 9, 17, 33]; // each has the points of the one before, and is drawn when time runs out
const WINDOW_POINTS = 21;

const root = document.getElementById("profiler"), part = (name) => root.querySelector(`[data-part="${name}"]`);
const model = JSON.parse(document.getElementById("model").textContent);
const { factors, outputs, coverage, isClassifier } = model;
const predict = predictor(model), region = new Region(model);
const cards = [...root.querySelectorAll(".factor")], readouts = [...root.querySelectorAll(".readout")];
let row = model.start.map((value) => value ?? NaN), job = 0;

/** Runs a generator in place of any earlier one. `pause` is called after each slice that leaves work to do. */
function begin(work, pause = () => {}) {
  const own = ++job;
  root.setAttribute("aria-busy", true);
  (function slice() {
    for (const end = performance.now() + SLICE; own === job; ) {
      if (work.next().done) return own === job && root.setAttribute("aria-busy", false);
      if (performance.now() > end && pause() !== false) return setTimeout(slice);
    }
  })();
}

function limitsOf(place) {
  const [low, high] = [...readouts[place].querySelectorAll("input")].map((box) => box.valueAsNumber);
  return [Number.isFinite(low) ? low : -Infinity, Number.isFinite(high) ? high : Infinity];
}

/** From predictions to the chance of passing, with the targets taken as independent; null if there is no limit. */
function criterion() {
  if (isClassifier) return (found) => found[part("class").selectedIndex].prediction;
  const limited = outputs.map((_, place) => [place, limitsOf(place)]).filter(([, ends]) => ends.some(Number.isFinite));
  if (!limited.length) return null;
  return (found) => limited.reduce((chance, [place, ends]) => chance * found[place].between(...ends), 1);
}

/** As `predict_interval`: central, and stretched where it must be to hold the prediction. */
function withInterval({ prediction: y, quantile }) {
  if (!quantile) return { y };
  return { y, low: Math.min(quantile((1 - coverage) / 2), y), high: Math.max(quantile((1 + coverage) / 2), y) };
}

function valuesOf({ levels, low, high, isWhole }, count) {
  if (levels) return levels.map((level) => level.code ?? NaN);
  return isWhole ? [low, high] : Array.from({ length: count }, (_, k) => low + (high - low) * (k / (count - 1)));
}

function showSettings(typedIn) {
  factors.forEach((factor, k) => {
    for (const control of cards[k].querySelectorAll("input, select")) {
      const value = row[factor.position];
      if (factor.levels) control.selectedIndex = valuesOf(factor).findIndex((code) => Object.is(code, value));
      else if (control.type === "date") control === typedIn || (control.valueAsNumber = Math.floor(value) * DAY);
      else if (control !== typedIn) control.value = value;
      if (control.type === "range") control.setAttribute("aria-valuetext", settingText(factor, value));
    }
  });
  const beyond = region.beyond(row).map((factor) => factor.name);
  part("flag").classList.toggle("caution", !region.holds(row));
  part("flag").textContent = beyond.length
    ? `Outside the runs: none had this ${beyond.join(" or this ")}. Do not trust the prediction here.`
    : region.holds(row)
      ? "These settings lie within the region of the runs."
      : "Outside the runs: each setting is within its range, but none came near this combination.";
}

function showPredictions(found) {
  found.map(withInterval).forEach(({ y, low, high }, place) => {
    const span = high - low || (outputs[place].high - outputs[place].low) / 10;
    readouts[place].querySelectorAll("data").forEach((element, k) => {
      element.value = [y, low, high][k];
      element.textContent = isClassifier ? percentText(y) : numberText([y, low, high][k], span, 2);
    });
  });
  const chance = criterion()?.(found);
  if (part("chance")) {
    part("chance").value = chance ?? "";
    part("chance").textContent = chance === undefined ? "Type a limit" : percentText(chance);
  }
}

/** `traces` has, for each factor, a map from its values to the predictions there. */
function showTraces(traces) {
  const groups = isClassifier ? [outputs.map((_, place) => place)] : outputs.map((_, place) => [place]);
  const sorted = traces.map((trace) => [...trace].sort(([a], [b]) => a - b));
  groups.forEach((places, chart) => {
    const lines = sorted.map((trace) => places.map((place) => trace.map(([x, found]) => ({ x, ...found[place] }))));
    const { low = 0, high = 1, runs } = outputs[chart];
    const heights = [low, high, ...lines.flat(2).map(({ y }) => y)].filter(Number.isFinite);
    const [least, most] = [Math.min(...heights), Math.max(...heights)], margin = (most - least || Math.abs(most) || 1) / 12;
    factors.forEach((factor, k) =>
      drawTrace(cards[k].querySelectorAll("svg")[chart], factor, {
        lines: lines[k],
        runs: isClassifier ? region.runs.map((run) => [run[factor.position], -0.06]) : runs.map(([at, y]) => [region.runs[at][factor.position], y]),
        setting: row[factor.position],
        limits: isClassifier ? [] : limitsOf(chart),
        low: least - margin,
        high: most + margin,
        isShare: isClassifier,
      }),
    );
  });
}

const windowFactors = () => ["across", "up"].map((name) => factors[part(name).selectedIndex]);

function* showWindow() {
  if (!part("window")) return;
  const chanceOf = criterion(), pair = windowFactors(), [xs, ys] = pair.map((factor) => valuesOf(factor, WINDOW_POINTS));
  const cells = [];
  part("window").hidden = !chanceOf || pair[0] === pair[1];
  part("no-window").hidden = !part("window").hidden;
  if (part("window").hidden) return;
  for (const [x, y] of xs.flatMap((each) => ys.map((other) => [each, other]))) {
    const there = region.moved(row, [pair[0].position, x], [pair[1].position, y]);
    if (there) cells.push({ x, y, chance: chanceOf(predict(there)), isInside: region.holds(there) });
    yield;
  }
  drawWindow(part("window").querySelector("svg"), pair, { cells, counts: [xs.length, ys.length], runs: region.runs, row });
}

function redraw(typedIn) {
  const found = predict(row), here = found.map(withInterval);
  const isOnAxis = ({ position, levels, low, high }) => levels || (low <= row[position] && row[position] <= high);
  const traces = factors.map((factor) => new Map(isOnAxis(factor) ? [[row[factor.position], here]] : []));
  let passes = 0, shown = 0;
  const show = () => passes > 0 && (shown === passes || (showTraces(traces), (shown = passes)));
  showSettings(typedIn);
  showPredictions(found);
  function* work() {
    for (const count of TRACE_POINTS) {
      for (const [k, factor] of factors.entries()) {
        for (const value of valuesOf(factor, count).filter((each) => !traces[k].has(each))) {
          const there = region.moved(row, [factor.position, value]);
          if (there) traces[k].set(value, predict(there).map(withInterval));
          yield;
        }
      }
      passes++;
    }
    show();
    yield* showWindow();
  }
  begin(work(), show);
}

function move(typedIn, ...changes) {
  const next = region.moved(row, ...changes), isPart = changes.some(([at]) => region.mixture?.positions.includes(at));
  if (!next) return;
  const neat = region.rounded(next, typedIn ? changes[0][0] : -1);
  row = next.map((value, at) => (changes.some(([changed]) => changed === at) || (isPart && region.mixture.positions.includes(at)) ? neat[at] : value));
  part("status").textContent = "";
  redraw(typedIn);
}

function* findBest() {
  const [goal, place] = part("goal").value.split(" "), chanceOf = criterion();
  if (goal === "pass" && !chanceOf) return (part("status").textContent = "Type a limit first.");
  // Where the chance is all but 0 or 1, it is flat, and the margin to the nearest limit leads instead.
  const margin = (found) =>
    Math.min(...found.flatMap(({ prediction }, k) => limitsOf(k).map((end, side) => ((side ? -1 : 1) * (prediction - end)) / outputs[k].noise.unit)));
  const merits = {
    pass: (found) => chanceOf(found) + 1e-6 * Math.atan(margin(found)),
    highest: (found) => found[place].prediction,
    lowest: (found) => -found[place].prediction,
  };
  part("status").textContent = "Searching…";
  row = yield* region.best((each) => merits[goal](predict(each)), row);
  part("status").textContent = "These are the best settings that were found within the region of the runs.";
  redraw();
}

/** As two lines of cells, to paste into a spreadsheet. A cell that would be read as a formula gets an apostrophe. */
async function copySettings() {
  const cell = (text) => text.replace(/[\t\r\n]/g, " ").replace(/^(?=[=+\-@"])/, Number.isNaN(Number(text)) ? "'" : "");
  const lines = [factors.map(({ name }) => name), factors.map((factor) => settingText(factor, row[factor.position]))];
  const text = lines.map((line) => line.map(cell).join("\t")).join("\n");
  try {
    await navigator.clipboard.writeText(text);
    part("status").textContent = "The settings are copied, ready to paste into a spreadsheet.";
  } catch {
    part("status").textContent = `The browser would not copy them, so here they are:\n${text}`;
  }
}

factors.forEach((factor, k) => {
  const { position, levels } = factor, most = region.mixture?.positions.includes(position) && region.mixture.total;
  cards[k].addEventListener("input", ({ target }) => {
    if (levels) return move(null, [position, valuesOf(factor)[target.selectedIndex]]);
    const typed = target.valueAsNumber / (target.type === "date" ? DAY : 1), value = most ? clamp(typed, 0, most) : typed;
    if (Number.isFinite(value)) move(target.type === "range" ? null : target, [position, value]);
  });
  cards[k].addEventListener("change", () => showSettings()); // a box left empty or impossible shows the setting again
});
for (const element of root.querySelectorAll("[data-redraws]")) element.addEventListener("input", () => redraw());
part("window")?.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.x) move(null, ...windowFactors().map(({ position }, k) => [position, Number([dataset.x, dataset.y][k])]));
});
for (const box of root.querySelectorAll(".limits input")) box.addEventListener("input", () => (part("goal").value = "pass"));
part("find").addEventListener("click", () => begin(findBest()));
part("copy").addEventListener("click", copySettings);
root.hidden = false;
redraw();
