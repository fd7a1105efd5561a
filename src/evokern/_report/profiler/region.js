// The settings that can be made, those that the runs cover, and the search for the best of them.

const sum = (values) => values.reduce((total, value) => total + value, 0);

class Region {
  constructor({ factors, runs, mixture, ellipsoid }) {
    Object.assign(this, { factors, mixture, ellipsoid });
    this.runs = runs.map((run) => run.map((value) => value ?? NaN));
  }

  /** The row with some [position, value] pairs set. A mixture's other parts share the rest; null if they cannot. */
  moved(row, ...changes) {
    const next = [...row], { positions = [], total } = this.mixture ?? {};
    for (const [position, value] of changes) next[position] = value;
    const free = positions.filter((position) => !changes.some(([changed]) => changed === position));
    if (free.length === positions.length) return next;
    const rest = total - sum(changes.filter(([position]) => positions.includes(position)).map(([, value]) => value));
    if (rest < -1e-9 * total || (!free.length && rest > 1e-9 * total)) return null;
    const shares = free.map((position) => (free.some((each) => row[each] > 0) ? row[position] : 1));
    free.forEach((position, k) => (next[position] = (Math.max(rest, 0) * shares[k]) / sum(shares)));
    return next;
  }

  /** To the digits that are worth typing. A mixture's largest part takes up what rounding leaves over. */
  rounded(row, kept = -1) {
    const next = [...row], parts = this.mixture?.positions ?? [];
    for (const { position, low, high, step } of this.factors) {
      if (!step || position === kept) continue;
      const value = row[position], end = [low, high].find((each) => Math.abs(value - each) < step / 2);
      next[position] = end ?? tidy(Math.round(value / step) * step);
    }
    const [largest] = parts.filter((position) => position !== kept).sort((a, b) => next[b] - next[a]);
    if (largest !== undefined) {
      const others = sum(parts.filter((position) => position !== largest).map((position) => next[position]));
      next[largest] = Math.max(tidy(this.mixture.total - others), 0);
    }
    return next;
  }

  /** The factors whose own setting no run reached. */
  beyond(row) {
    return this.factors.filter(({ position, low, high, levels }) => {
      const value = row[position], slack = 1e-9 * (high - low);
      if (levels) return !levels.find((level) => Object.is(level.code ?? NaN, value)).wasRun;
      return value < low - slack || value > high + slack;
    });
  }

  /** Mahalanobis's distance of the numbers from the centre of the runs, with 1 at the edge of their region. */
  reach(row) {
    const { positions, centre, axes } = this.ellipsoid;
    const offsets = positions.map((position, k) => row[position] - centre[k] || 0);
    return Math.hypot(...axes.map((axis) => sum(axis.map((weight, k) => weight * offsets[k]))));
  }

  holds(row) {
    return !this.beyond(row).length && this.reach(row) <= 1;
  }

  /** Drawn towards the centre, if it lies outside the ellipsoid. That keeps a mixture's total. */
  drawnIn(row) {
    const { positions, centre } = this.ellipsoid, factor = Math.max(this.reach(row) / 0.99, 1), next = [...row];
    positions.forEach((position, k) => factor > 1 && (next[position] = centre[k] + (row[position] - centre[k]) / factor));
    return next;
  }

  /** A pattern search from the best runs, within the region. It yields between evaluations, and returns the best. */
  *best(merit, current) {
    const starts = [];
    for (const run of this.runs) {
      const row = [...current];
      for (const { position, levels } of this.factors) {
        if (levels || !Number.isNaN(run[position])) row[position] = run[position];
      }
      starts.push({ row, value: merit(row) });
      yield;
    }
    const byValue = (a, b) => b.value - a.value, leaders = starts.sort(byValue).slice(0, 4);
    for (const leader of leaders) {
      for (let size = 0.5, sweeps = 0; size > 0.002 && sweeps < 40; sweeps++) {
        const before = leader.value;
        for (const { position, levels, low, high, isWhole } of this.factors) {
          const at = leader.row[position], steps = [-size, size].map((share) => at + share * (high - low));
          const tried = levels?.map((level) => level.code ?? NaN) ?? (isWhole ? [low, high] : steps);
          for (const value of tried) {
            const row = this.drawnIn(this.moved(leader.row, [position, levels ? value : clamp(value, low, high)]));
            const found = this.holds(row) ? merit(row) : -Infinity;
            if (found > leader.value) Object.assign(leader, { row, value: found });
            yield;
          }
        }
        if (leader.value === before) size /= 2;
      }
    }
    return this.rounded(leaders.sort(byValue)[0].row);
  }
}

/** Without the last digits that arithmetic leaves, as in 0.30000000000000004. */
const tidy = (value) => Number(value.toPrecision(12));
