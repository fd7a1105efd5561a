// The distribution of a new observation of one target. Each has `quantile(level)` and `between(low, high)`.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The first place where sorted values reach `value`, or the last place. */
function placeOf(values, value) {
  let low = 0, high = values.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The share of a shape below z, from a table of its quantiles. */
function shareBelow({ quantiles, levels }, z) {
  if (z <= quantiles[0]) return 0;
  if (z >= quantiles[quantiles.length - 1]) return 1;
  const k = placeOf(quantiles, z);
  return levels[k] - ((levels[k] - levels[k - 1]) * (quantiles[k] - z)) / (quantiles[k] - quantiles[k - 1]);
}

/** As `TargetMap.encode`: a Box-Cox transform that goes on straight beyond the heights `least` and `most`. */
function encoded({ centre, unit, floor, scale, exponent, least, most }, value) {
  if (floor === undefined || !Number.isFinite(value)) return (value - centre) / unit;
  const height = (value - floor) / scale, inside = clamp(height, least, most ?? Infinity);
  const curve = exponent ? (inside ** exponent - 1) / exponent : Math.log(inside);
  const beyond = inside > 0 && inside !== height ? (height - inside) * inside ** (exponent - 1) : 0;
  return (curve + beyond - centre) / unit;
}

/** As `Mixture`: with its weight, each member gives its centre plus its scale times the shape, through its own map. */
function mixture(target, centres, scales, prediction) {
  const { shape, maps, owners, weights, isCount, isCut, unit } = target;
  const [least, most] = [target.low ?? -Infinity, target.high ?? Infinity];
  const cuts = [isCut[0] ? least : -Infinity, isCut[1] ? most : Infinity];
  const ends = maps.map((map) => cuts.map((cut) => encoded(map, cut))), outputs = new Float64Array(maps.length);
  const inside = centres.map((centre, m) => clamp(centre, ...ends[owners[m]]));

  function below(value) {
    for (let k = 0; k < maps.length; k++) outputs[k] = encoded(maps[k], value);
    let total = 0;
    for (let m = 0; m < weights.length; m++) {
      total += weights[m] * shareBelow(shape, (outputs[owners[m]] - inside[m]) / Math.max(scales[m], 1e-15));
    }
    return total;
  }

  const [start, end] = cuts.map(below), share = (value) => (below(clamp(value, ...cuts)) - start) / (end - start);
  return {
    quantile(level) {
      const sign = share(prediction) < level ? 1 : -1;
      let near = 0, far = unit / 4;
      const isShort = (distance) => sign * share(prediction + sign * distance) < sign * level;
      while (far < Infinity && isShort(far)) [near, far] = [far, 2 * far];
      for (let step = 0; step < 60 && far - near > 1e-4 * far; step++) {
        if (isShort((near + far) / 2)) near = (near + far) / 2;
        else far = (near + far) / 2;
      }
      const value = prediction + (sign * (near + far)) / 2;
      return clamp(isCount ? Math.round(value) : value, least, most);
    },
    between(low, high) {
      if (low > most || high < least) return 0;
      const [from, to] = isCount ? [Math.ceil(low) - 0.5, Math.floor(high) + 0.5] : [low, high];
      return Math.max((high >= most ? 1 : share(to)) - (low <= least ? 0 : share(from)), 0);
    },
  };
}

/** By Stirling's series, less its constant. */
function logGamma(x) {
  return x < 7 ? logGamma(x + 1) - Math.log(x) : (x - 0.5) * Math.log(x) - x + 1 / (12 * x) - 1 / (360 * x ** 3);
}

/** As `NegativeBinomial`. Large counts are summed in bins, which are narrow beside the spread. */
function counts({ shape, events }, mean, doubt) {
  const spread = events.softness * doubt + events.leastRate, z = mean / spread;
  const positive = mean * shareBelow(shape, z) + (spread * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
  const rate = Math.max(positive, 0) + events.leastRate;
  const odds = (events.doubt * doubt ** 2) / rate + events.linear + events.quadratic * rate;
  const size = rate / odds, deviation = Math.sqrt(rate * (1 + odds));
  const logMass = (k) => logGamma(size + k) - logGamma(k + 1) - k * Math.log1p(1 / odds);
  const values = [], totals = [], peak = logMass(Math.floor(Math.max(rate - odds, 0)));
  for (let k = Math.max(Math.floor(rate - 8 * deviation), 0), total = 0, mass = 1; k < rate || mass > 1e-9 * total; ) {
    const width = Math.max(Math.floor(Math.min(k, deviation) / 100), 1);
    mass = width * Math.exp(logMass(k + (width - 1) / 2) - peak);
    values.push((k += width) - 1);
    totals.push((total += mass));
  }
  const upTo = (count) => (count < values[0] ? 0 : totals[placeOf(values, count)] / totals.at(-1));
  return {
    quantile: (level) => values[placeOf(totals, level * totals.at(-1))],
    between: (low, high) => Math.max(upTo(Math.floor(high)) - upTo(Math.ceil(low) - 1), 0),
  };
}

/** A function from a row to the prediction of each target or class, with its distribution if there is one. */
function predictor({ program, outputs }) {
  const run = compiled(program);
  return (row) => {
    const result = run(row);
    let start = outputs.length;
    return outputs.map(({ noise }, place) => {
      const prediction = result[place];
      if (!noise) return { prediction };
      const [centres, scales] = [0, 1].map(() => result.slice(start, (start += noise.weights.length)));
      if (!Number.isFinite(prediction)) return { prediction, quantile: () => NaN, between: () => NaN }; // a law has no value here
      const own = noise.events ? counts(noise, centres[0], scales[0]) : mixture(noise, centres, scales, prediction);
      return { prediction, ...own };
    });
  };
}
