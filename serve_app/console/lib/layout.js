// Where to draw each camera: at its given position, or else by the links that the model learned.

const PIVOTS = 24;
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function distancesFrom(origin, size, edges) {
  const distances = new Array(size).fill(Infinity);
  distances[origin] = 0;
  for (let changed = true; changed; ) {
    changed = false;
    for (const [from, to, length] of edges) {
      if (distances[from] + length < distances[to]) {
        distances[to] = distances[from] + length;
        changed = true;
      }
    }
  }
  const far = 1.2 * Math.max(...distances.filter(Number.isFinite));
  return distances.map((distance) => Math.min(distance, far));
}

/** Pivot MDS (Brandes and Pich): points whose distances follow travel times, in linear time. */
function embed(size, edges) {
  const rows = [];
  let nearest = new Array(size).fill(Infinity);
  while (rows.length < Math.min(PIVOTS, size)) {
    const distances = distancesFrom(nearest.indexOf(Math.max(...nearest)), size, edges);
    nearest = nearest.map((value, index) => Math.min(value, distances[index]));
    const squares = distances.map((distance) => distance ** 2);
    const middle = mean(squares);
    rows.push(squares.map((square) => square - middle));
  }
  let columns = rows[0].map((_, index) => rows.map((row) => row[index]));
  columns = columns.map((column) => column.map((value) => value - mean(column)));
  const axes = [0, 1].map(() => {
    let axis = rows.map((_, index) => Math.sin(index + 1));
    for (let step = 0; step < 30; step++) {
      const along = columns.map((column) => dot(column, axis));
      const next = axis.map((_, k) => columns.reduce((sum, column, i) => sum + column[k] * along[i], 0));
      const length = Math.hypot(...next) || 1;
      axis = next.map((value) => value / length);
    }
    const along = columns.map((column) => dot(column, axis));
    columns = columns.map((column, i) => column.map((value, k) => value - along[i] * axis[k]));
    const spread = Math.sqrt(Math.hypot(...along)) || 1;
    return along.map((value) => value / spread);
  });
  return axes[0].map((x, index) => [x, axes[1][index]]);
}

function byLinks(links) {
  const names = [...new Set(links.flatMap((link) => [link.source, link.target]))];
  if (!names.length) return new Map();
  const index = new Map(names.map((name, place) => [name, place]));
  const edges = links.flatMap(({ source, target, delay_s }) => {
    // The root keeps a camera whose clock is far off from being flung to the edge.
    const length = Math.sqrt(10 + Math.abs(delay_s));
    return [[index.get(source), index.get(target), length], [index.get(target), index.get(source), length]];
  });
  return new Map(embed(names.length, edges).map((point, place) => [names[place], point]));
}

/** Left, top, right and bottom of some points. */
export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => (points.length ? points.map((point) => point[axis]) : [0]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/**
 * Return `{points, basis}`: [x, y] by camera with y downwards, and what they are based on.
 * `corners` are those of the floor plan, if there is one. Cameras with no place go below all else.
 */
export function layout(cameras, links, corners = []) {
  const given = cameras.filter((camera) => camera.position);
  const useGiven = corners.length > 0 || given.length * 2 >= cameras.length;
  const points = useGiven ? new Map(given.map(({ name, position: [x, y] }) => [name, [x, -y]])) : byLinks(links);
  const rest = cameras.filter((camera) => !points.has(camera.name));
  const onPlan = rest.length ? "Below the plan: not placed" : "Floor plan";
  const basis = corners.length ? onPlan : useGiven ? "Given positions" : points.size ? "Laid out from learned links" : "No positions known";

  const [left, top, right, bottom] = bounds([...points.values(), ...corners]);
  const across = Math.max(Math.ceil(Math.sqrt(cameras.length * 1.5)), corners.length ? 8 : 0);
  const step = (Math.max(right - left, bottom - top) || 1) / across;
  rest.forEach(({ name }, index) =>
    points.set(name, [left + step * (index % across), bottom + step * (1 + Math.floor(index / across))]));
  return { points, basis };
}
