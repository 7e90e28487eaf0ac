// Asking the service.

const newest = new Map();

/** The reply's JSON. A refusal throws its message, with the HTTP `status`. */
export async function get(path, parameters = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`).catch(() => {
    throw new Error("The service does not answer.");
  });
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

/** Pass on how `promise` ends, unless a later one for the same `purpose` has been made since. */
export function latest(purpose, promise, done, failed) {
  newest.set(purpose, promise);
  const ifWanted = (next) => (value) => newest.get(purpose) === promise && next(value);
  return promise.then(ifWanted(done), ifWanted(failed));
}
