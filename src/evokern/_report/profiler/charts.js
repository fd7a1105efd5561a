// The traces and the operating window, drawn into SVG elements that the page already has.

const WIDTH = 260, LEFT = 46, RIGHT = 8, TOP = 6;
const DAY = 86400000;
const PASSING = [0.5, 0.8, 0.95]; // the chances at which the window's shade changes

function drawn(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

/** With the digits that it takes to place it within a range of length `span`. */
function numberText(value, span, digits = 3) {
  if (!Number.isFinite(value)) return "n/a";
  const size = (each) => Math.floor(Math.log10(Math.abs(each) || 1));
  const shown = Number(value.toPrecision(clamp(size(value) - size(span || value) + digits, 2, 12)));
  return shown && Math.abs(size(shown) - 1) > 5 ? shown.toExponential() : String(shown);
}

function percentText(share) {
  if (Number.isNaN(share)) return "n/a";
  return share > 0.995 ? "over 99%" : share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`;
}

function settingText({ levels, isDate }, value) {
  if (levels) return levels.find((level) => Object.is(level.code ?? NaN, value)).name;
  return isDate ? new Date(value * DAY).toISOString().slice(0, 16).replace("T00:00", "") : String(value);
}

/** Two to five round numbers. */
function ticks(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 2));
  const step = unit * [1, 2, 5].find((multiple) => (high - low) / (unit * multiple) < 5);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => tidy((first + k) * step));
}

/** A factor's values as places from `start` to `end`. Levels lie in the middles of equal slots. */
function axisOf(factor, start, end) {
  const { levels, low, high, isDate } = factor, codes = levels?.map((level) => level.code ?? NaN);
  const share = (value) =>
    levels ? (codes.findIndex((code) => Object.is(code, value)) + 0.5) / codes.length : (value - low) / (high - low);
  const marks = codes ?? (isDate ? [low, high].map(Math.round) : ticks(low, high));
  return {
    at: (value) => (start + (end - start) * share(value)).toFixed(1),
    marks: marks.map((value) => [value, levels || isDate ? settingText(factor, value) : numberText(value, high - low)]),
  };
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 1))}…` : text);
const dots = (points) => points.map(([x, y]) => (Number.isNaN(+x) || Number.isNaN(+y) ? "" : `M${x} ${y}h0`)).join("");

function drawAcross(svg, axis, y) {
  const room = (WIDTH - LEFT) / axis.marks.length, isSlanted = axis.marks.some(([, text]) => 6 * text.length > room);
  for (const [value, text] of axis.marks.length > 20 ? [] : axis.marks) {
    const x = clamp(axis.at(value), LEFT, WIDTH - (isSlanted ? 0 : 3 * text.length));
    const slant = isSlanted ? { transform: `rotate(-35 ${x} ${y + 8})`, "text-anchor": "end", y: y + 12 } : {};
    drawn(svg, "text", { x, y: y + 14, "text-anchor": "middle", ...slant }, shortened(text, isSlanted ? 9 : 30));
  }
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${y + (isSlanted ? 42 : 20)}`);
}

/** Each of `lines` is a list of {x, y, low, high}, in order of x. `runs` are [x, y] pairs. */
function drawTrace(svg, factor, { lines, runs, setting, limits, low, high, isShare }) {
  const bottom = 120, across = axisOf(factor, LEFT, WIDTH - RIGHT);
  const up = (y) => clamp(bottom - ((bottom - TOP) * (y - low)) / (high - low), 0, bottom + 2).toFixed(1);
  svg.replaceChildren();
  for (const y of isShare ? [0, 0.5, 1] : ticks(low, high)) {
    drawn(svg, "path", { class: "rule", d: `M${LEFT} ${up(y)}H${WIDTH - RIGHT}` });
    const text = isShare ? `${100 * y}%` : numberText(y, high - low);
    drawn(svg, "text", { x: LEFT - 6, y: +up(y) + 4, "text-anchor": "end" }, text);
  }
  drawAcross(svg, across, bottom + 2);
  drawn(svg, "path", { class: "runs", d: dots(runs.map(([x, y]) => [across.at(x), up(y)])) });
  for (const y of limits.filter((each) => low < each && each < high)) {
    drawn(svg, "path", { class: "limit", d: `M${LEFT} ${up(y)}H${WIDTH - RIGHT}` });
  }
  const here = across.at(setting), isShown = LEFT <= here && here <= WIDTH - RIGHT;
  if (isShown) drawn(svg, "path", { class: "setting", d: `M${here} ${TOP}V${bottom}` });
  lines.forEach((all, place) => {
    const line = all.filter(({ y }) => Number.isFinite(y)), group = drawn(svg, "g", { class: `series${place % 10}` });
    const path = (key) => line.map((point) => [across.at(point.x), up(point[key])]);
    if (!line.length) return;
    if (line[0].low !== undefined) {
      const [lows, highs] = [path("low"), path("high")];
      const bars = lows.map(([x, y], k) => `M${x - 3} ${y}h6V${highs[k][1]}h-6z`).join("");
      drawn(group, "path", { class: "band", d: factor.levels ? bars : `M${lows.join("L")}L${highs.reverse().join("L")}z` });
    }
    drawn(group, "path", factor.levels ? { class: "points", d: dots(path("y")) } : { class: "curve", d: `M${path("y").join("L")}` });
  });
}

/** `cells` are {x, y, chance, isInside}, on a grid of `counts` values of each factor. */
function drawWindow(svg, factors, { cells, counts, runs, row }) {
  const bottom = 190, spans = [WIDTH - RIGHT - LEFT, bottom - TOP], [width, height] = spans.map((span, k) => span / counts[k]);
  const inset = factors.map((factor, k) => (factor.levels ? 0 : spans[k] / counts[k] / 2));
  const across = axisOf(factors[0], LEFT + inset[0], WIDTH - RIGHT - inset[0]);
  const up = axisOf(factors[1], bottom - inset[1], TOP + inset[1]);
  const placeOfRow = (each) => [across.at(each[factors[0].position]), up.at(each[factors[1].position])];
  svg.replaceChildren();
  for (const { x, y, chance, isInside } of cells) {
    const shade = `chance${PASSING.filter((least) => chance >= least).length}${isInside ? "" : " far"}`;
    const box = { x: across.at(x) - width / 2, y: up.at(y) - height / 2, width: width + 0.2, height: height + 0.2 };
    Object.assign(drawn(svg, "rect", { class: shade, ...box }).dataset, { x, y });
  }
  for (const [value, text] of up.marks.length > 20 ? [] : up.marks) {
    drawn(svg, "text", { x: LEFT - 4, y: +up.at(value) + 3, "text-anchor": "end" }, shortened(text, 8));
  }
  drawAcross(svg, across, bottom);
  drawn(svg, "path", { class: "runs", d: dots(runs.map(placeOfRow)) });
  const [cx, cy] = placeOfRow(row);
  drawn(svg, "circle", { class: "here", cx, cy, r: 4 });
}
