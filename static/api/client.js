/** Token storage and authenticated requests to the server. */

const TOKEN_KEY = "agentui.token";

/**
 * `message` is the server's `detail`, suitable for display. `status` is 0 after a network error.
 */
export class ApiError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Moves the token from the URL fragment to storage. Returns whether the URL had one. */
export function storeTokenFromUrl() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export const hasToken = () => localStorage.getItem(TOKEN_KEY) !== null;

/** Calls `listener` when another tab signs in. @param {() => void} listener */
export function onNewToken(listener) {
  addEventListener("storage", (event) => event.key === TOKEN_KEY && listener());
}

/** @param {string} slug */
export const getProjectPath = (slug) => `/api/projects/${encodeURIComponent(slug)}`;

/** @param {string} slug @param {string} id */
export const getAgentPath = (slug, id) =>
  `${getProjectPath(slug)}/agents/${encodeURIComponent(id)}`;

/**
 * `fetch` with the token. Throws an ApiError unless the response status is 2xx.
 * @param {string} path @param {RequestInit} [init]
 */
export async function sendRequest(path, init = {}) {
  const headers = { ...init.headers, Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(path, { ...init, headers }).catch((error) => {
    if (init.signal?.aborted) throw error;
    throw new ApiError("AgentUI's server did not answer. Is it still running?", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server answered ${response.status}.`;
  throw new ApiError(message, response.status);
}

/**
 * Sends `body` as JSON, or a Blob unchanged. Returns the parsed response, or null for 204.
 * @param {string} method @param {string} path @param {unknown} [body]
 * @param {{signal?: AbortSignal, idempotencyKey?: string}} [options]
 * @returns {Promise<any>}
 */
async function requestJson(method, path, body, { signal, idempotencyKey } = {}) {
  const isJson = !(body === undefined || body instanceof Blob);
  const headers = {
    ...(isJson && { "Content-Type": "application/json" }),
    ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
  };
  const content = isJson ? JSON.stringify(body) : body;
  const response = await sendRequest(path, { method, signal, headers, body: content });
  return response.status === 204 ? null : response.json();
}

export const api = {
  /** @param {string} path @param {AbortSignal} [signal] */
  get: (path, signal) => requestJson("GET", path, undefined, { signal }),
  /** @param {string} path @param {unknown} [body] @param {string} [idempotencyKey] */
  post: (path, body, idempotencyKey) => requestJson("POST", path, body, { idempotencyKey }),
  /** @param {string} path @param {unknown} body */
  put: (path, body) => requestJson("PUT", path, body),
  /** @param {string} path @param {unknown} body */
  patch: (path, body) => requestJson("PATCH", path, body),
  /** @param {string} path */
  delete: (path) => requestJson("DELETE", path),
};

/** For images: an `<img>` cannot send the token, so it displays a Blob. @param {string} path */
export const fetchBlob = async (path) => (await sendRequest(path)).blob();

/**
 * Saves the response as `name`, or under the file name in `Content-Disposition`.
 * @param {string} path
 * @param {string} [name]
 */
export async function downloadFile(path, name) {
  const response = await sendRequest(path);
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const link = document.createElement("a");
  link.download = name ?? /filename="?([^";]+)/.exec(disposition)?.[1] ?? "download";
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * Yields the parsed `data` of server-sent events, one array for each network chunk. A heartbeat
 * yields an empty array.
 * @param {Response} response @returns {AsyncGenerator<any[]>}
 */
export async function* readEvents(response) {
  const reader = /** @type {ReadableStream<BufferSource>} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let partialLine = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? "";
    yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
  }
}
