// Runs a lowered program. Each step keeps its last result, and is computed again only if an operand has changed.

const SHORT = 32; // a result this short is compared with the last one, which stops a change from spreading

/** From base 64, with `bytes` to a number. */
function decoded(text, bytes) {
  const { buffer } = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return bytes === 4 ? Float64Array.from(new Float32Array(buffer)) : new Float64Array(buffer);
}

// One loop for each operation, so that each is compiled alone. An operand of length 1 has a stride of 0.
const stride = (operand) => (operand.length > 1 ? 1 : 0);
const OPERATIONS = {
  add(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = a[k * i] + b[k * j];
  },
  subtract(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = a[k * i] - b[k * j];
  },
  multiply(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = a[k * i] * b[k * j];
  },
  divide(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = a[k * i] / b[k * j];
  },
  minimum(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = Math.min(a[k * i], b[k * j]);
  },
  maximum(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = Math.max(a[k * i], b[k * j]);
  },
  less(out, a, b, i = stride(a), j = stride(b)) {
    for (let k = 0; k < out.length; k++) out[k] = a[k * i] < b[k * j] ? 1 : 0;
  },
  where(out, test, a, b) {
    for (let k = 0; k < out.length; k++) out[k] = test[k * stride(test)] > 0 ? a[k * stride(a)] : b[k * stride(b)];
  },
  exp(out, a) {
    for (let k = 0; k < out.length; k++) out[k] = Math.exp(a[k]);
  },
  sqrt(out, a) {
    for (let k = 0; k < out.length; k++) out[k] = Math.sqrt(a[k]);
  },
  log: (out, a) => out.set(a.map(Math.log)),
  sin: (out, a) => out.set(a.map(Math.sin)),
  tanh: (out, a) => out.set(a.map(Math.tanh)),
  isnan: (out, a) => out.set(a.map(Number.isNaN)),
  largest: (out, a) => out.fill(a.reduce((x, y) => Math.max(x, y))),
  take(out, a, positions) {
    for (let k = 0; k < out.length; k++) out[k] = a[positions[k]];
  },
  join(out, ...parts) {
    let k = 0;
    for (const part of parts) for (let f = 0; f < part.length; f++) out[k++] = part[f];
  },
  // The matrix comes column by column. Those of a triangle stop at its diagonal.
  matmul(out, a, matrix) {
    const isTriangle = matrix.length < out.length * a.length;
    for (let k = 0, start = 0; k < out.length; k++) {
      const count = isTriangle ? k + 1 : a.length;
      let total = 0;
      for (let f = 0; f < count; f++) total += a[f] * matrix[start + f];
      out[k] = total;
      start += count;
    }
  },
  distances: (out, a, data) => distances(out, a, data, false),
  squared_distances: (out, a, data) => distances(out, a, data, true),
};

/** `data` has, for each feature, its cap and then its value at each centre. */
function distances(out, a, data, isSquared) {
  out.fill(0);
  for (let f = 0, n = out.length; f < a.length; f++) {
    const x = a[f], cap = data[f * (n + 1)], start = f * (n + 1) + 1;
    for (let k = 0; k < n; k++) {
      const size = Math.abs(x - data[start + k]), gap = size < cap ? size : cap;
      out[k] += isSquared ? gap * gap : gap;
    }
  }
}

/** A function from a row to the program's result, which the next call overwrites. */
function compiled(listed) {
  const steps = [];
  for (const [operation, length, places, text, bytes] of listed) {
    const data = text && decoded(text, bytes), operands = places.map((place) => steps[place]);
    const out = operation === "constant" ? data : new Float64Array(length);
    const given = [out, ...operands.map((each) => each.out), ...(data ? [data] : [])];
    steps.push({ operation, out, operands, compute: OPERATIONS[operation]?.bind(null, ...given), changed: 1 });
  }
  const input = steps.find((step) => step.operation === "row"), work = steps.filter((step) => step.compute);
  const before = new Float64Array(SHORT);
  let call = 0;
  return (row) => {
    call++;
    if (input) input.out.set(row), (input.changed = call);
    for (const step of work) {
      let isStale = call === 1;
      for (const operand of step.operands) isStale ||= operand.changed === call;
      if (!isStale) continue;
      const { out } = step, compared = call > 1 && step.operation === "take" && out.length <= SHORT ? out.length : 0;
      for (let k = 0; k < compared; k++) before[k] = out[k];
      step.compute();
      let isSame = compared > 0;
      for (let k = 0; k < compared; k++) isSame &&= before[k] === out[k];
      if (!isSame) step.changed = call;
    }
    return steps.at(-1).out;
  };
}
