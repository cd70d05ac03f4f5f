// Where each node is drawn. Points are {node, x, y}, with y growing downwards as on a screen.

const METRES_PER_DEGREE = 111_195;

/**
 * Lay nodes out by their positions, in metres. Those without one are set in rows below, a block for each group.
 * `spacing` is the usual distance between neighbours.
 */
export function arrange(nodes) {
  const planar = nodes.filter((node) => node.x != null && node.y != null);
  const geographic = nodes.filter((node) => node.lat != null && node.lon != null);
  const isGeographic = geographic.length > planar.length;
  const placed = isGeographic ? project(geographic) : planar.map((node) => ({ node, x: node.x, y: -node.y }));
  const spacing = usualSpacing(placed);
  const known = new Set(placed.map((point) => point.node));
  const { points, headings } = inRows(
    nodes.filter((node) => !known.has(node)),
    placed,
    spacing,
  );
  const kind = !placed.length ? "rows" : isGeographic ? "map" : "plan";
  return { points: placed.concat(points), headings, spacing, kind };
}

export function boundsOf(points) {
  const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  for (const { x, y } of points) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x);
    box.top = Math.min(box.top, y);
    box.bottom = Math.max(box.bottom, y);
  }
  return box;
}

/** Those `points` that are within `reach` of the box around `chosen`. */
export function around(chosen, points, reach) {
  const { left, right, top, bottom } = boundsOf(chosen);
  return points.filter(({ x, y }) => Math.max(left - x, x - right, top - y, y - bottom) <= reach);
}

/** The points halfway between those that are `reach` apart at most. They close the holes in an event's area. */
export function midpoints(points, reach) {
  // The pairs of a larger event are too many to try at every frame.
  if (points.length > 100) return [];
  return points.flatMap((a, index) =>
    points
      .slice(0, index)
      .filter((b) => Math.hypot(a.x - b.x, a.y - b.y) <= reach)
      .map((b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 })),
  );
}

/** An incident's width and depth in metres, or null if its nodes have no positions. */
export function sizeOf({ extent, geo_extent: degrees }) {
  if (extent) return [extent.max_x - extent.min_x, extent.max_y - extent.min_y];
  // A box across the date line says nothing of the size.
  if (!degrees || degrees.max_x - degrees.min_x > 180) return null;
  const shrink = Math.cos(((degrees.min_y + degrees.max_y) * Math.PI) / 360);
  return [(degrees.max_x - degrees.min_x) * shrink, degrees.max_y - degrees.min_y].map(
    (side) => side * METRES_PER_DEGREE,
  );
}

/** The greatest of 1, 2, 5, 10, 20... that does not exceed `limit`. */
export function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * [5, 2, 1].find((factor) => factor * power <= limit * 1.000001);
}

/** The point with the least cost; points that cost Infinity never win. */
export function cheapest(points, cost) {
  let best = null;
  let least = Infinity;
  for (const point of points) {
    const price = cost(point);
    if (price < least) [best, least] = [point, price];
  }
  return best;
}

// Longitudes count from the first node's, so that a network across the date line stays in one piece.
function project(nodes) {
  const latitude = nodes.reduce((sum, node) => sum + node.lat, 0) / nodes.length;
  const shrink = Math.cos((latitude * Math.PI) / 180);
  return nodes.map((node) => ({
    node,
    x: (((node.lon - nodes[0].lon + 900) % 360) - 180) * shrink * METRES_PER_DEGREE,
    y: -node.lat * METRES_PER_DEGREE,
  }));
}

function usualSpacing(points) {
  const stride = Math.ceil(points.length / 40);
  const distances = [];
  for (let index = 0; index < points.length; index += stride) {
    const { x, y } = points[index];
    const nearest = cheapest(points, (other) => (other.x - x) ** 2 + (other.y - y) ** 2 || Infinity);
    if (nearest) distances.push(Math.hypot(nearest.x - x, nearest.y - y));
  }
  return distances.sort((a, b) => a - b)[distances.length >> 1] ?? 10;
}

function inRows(nodes, placed, spacing) {
  const box = placed.length ? boundsOf(placed) : { left: 0, right: 0, bottom: 0 };
  const groups = Map.groupBy(nodes, (node) => node.group ?? "");
  const columns = Math.ceil(Math.max(Math.sqrt(nodes.length * 2), (box.right - box.left) / spacing));
  const points = [];
  const headings = [];
  // Room for a heading, even where the whole network is in view and its nodes are specks.
  const headroom = Math.max(spacing * 0.6, (box.right - box.left) / 25);
  let y = box.bottom + spacing + headroom;
  for (const group of [...groups.keys()].sort()) {
    const members = groups.get(group);
    const text = placed.length ? [group, "No position"].filter(Boolean).join(" · ") : group;
    if (text || groups.size > 1) headings.push({ text: text || "No group", x: box.left, y });
    members.forEach((node, index) => {
      points.push({ node, x: box.left + (index % columns) * spacing, y: y + Math.floor(index / columns) * spacing });
    });
    y += Math.ceil(members.length / columns) * spacing + headroom;
  }
  return { points, headings };
}
