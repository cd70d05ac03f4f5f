// The sink's REST API. Addresses are relative, so that the dashboard also works behind a proxy's path prefix.

const PATIENCE_MS = 30_000;

export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** What the visitor may do: "none", "read" or "write". */
export const session = { access: "none", tokens_required: false };

/** Parameters that are null or undefined are left out. */
export function withQuery(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
  return query.size ? `${path}?${query}` : path;
}

export function address(path, parameters) {
  return withQuery(`api/v1/${path}`, parameters);
}

export function get(path, parameters) {
  return request(address(path, parameters));
}

/** `body` is a table file, or a value to send as JSON. */
export function send(method, path, body = {}) {
  const isFile = body instanceof File;
  return request(address(path), {
    method,
    headers: { "Content-Type": isFile ? "text/csv" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  });
}

export const nodePath = (node) => `nodes/${encodeURIComponent(node)}`;
export const incidentPath = (id) => `incidents/${encodeURIComponent(id)}`;

/** The whole network at a glance. A silent node gets a state of its own, since it is drawn differently. */
export async function getOverview() {
  const overview = await get("overview");
  const nodes = overview.nodes.map((row) => {
    const node = {};
    overview.columns.forEach((column, index) => (node[column] = row[index]));
    if (node.kind === "silent") node.state = "silent";
    return node;
  });
  const names = new Map(nodes.filter((node) => node.name).map((node) => [node.node, node.name]));
  return { ...overview, nodes, nameOf: (node) => names.get(node) ?? node };
}

/** Why the sink cannot take in reports, or null. It may well go on serving what it has. */
export async function getAilment() {
  const health = await fetch("healthz", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json())
    .catch(() => ({})); // A proxy may keep this address to itself.
  if (health.database === false) return new Problem(503, "The sink cannot store reports; its log says why.");
  return health.broker === false ? new Problem(503, "The sink has lost its broker, and hears no gateway.") : null;
}

async function request(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Problem(0, "The sink does not answer.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const causes = answer.errors?.map(({ pointer, detail }) => `${pointer.split("/").at(-1)}: ${detail}`).join("; ");
  throw new Problem(response.status, causes || answer.detail || `The sink answered with status ${response.status}.`);
}
