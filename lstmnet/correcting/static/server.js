// Requests to `lstmnet correct`. Addresses are relative, and so carry the token of the page's own.

export class Refusal extends Error {
  constructor(message, status = 0, details = {}) {
    super(message);
    Object.assign(this, { status, details });
  }
}

const GONE = "lstmnet correct is not running at this address. Start it again; all confirmed lines are saved.";

export async function ask(path, method = "GET", body = undefined) {
  const content = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...content }).catch(() => null);
  if (!response || response.status === 403) throw new Refusal(GONE);
  if (response.ok) return response.json();
  const details = await response.json().catch(() => ({}));
  throw new Refusal(details.error ?? `lstmnet correct answered "${response.statusText}"`, response.status, details);
}

let lastChange = Promise.resolve();
export let unsaved = 0;

/** Runs `change` after those before it, so that typing need not wait and the order is kept. */
export function inTurn(change) {
  unsaved++;
  const result = lastChange.then(change).finally(() => unsaved--);
  lastChange = result.catch(() => {});
  return result;
}
