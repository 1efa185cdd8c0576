/** The page's only way to the service: its public routes. */
import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Stability = Schemas["Stability"];
export type Candidate = Schemas["Candidate"];
export type Cell = Schemas["RelaxedStructure"];
export type Notice = Schemas["Notice"];

const KEY_ITEM = "hullcast-key";
export const KEY_NEEDED = "hullcast-key-needed";

export const storedKey = () => localStorage.getItem(KEY_ITEM);
export const storeKey = (key: string) => localStorage.setItem(KEY_ITEM, key);

export interface Call {
  method?: "POST" | "DELETE";
  body?: object;
  signal?: AbortSignal;
  key?: string | null;
}

/** Throws an error whose message is the service's own. Paths are relative, for proxies. */
export async function send(path: string, call: Call = {}): Promise<Response> {
  const { method, body, signal, key = storedKey() } = call;
  const headers = new Headers(key ? { "X-API-Key": key } : {});
  const isJson = body !== undefined && !(body instanceof FormData);
  if (isJson) headers.set("Content-Type", "application/json");
  const reply = await fetch(path, {
    method: method ?? (body ? "POST" : "GET"),
    body: isJson ? JSON.stringify(body) : body,
    headers,
    signal,
  }).catch(() => {
    throw new Error("The service can't be reached. Check that it is running, and try again.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event(KEY_NEEDED));
  const problem: Partial<Schemas["Problem"]> = await reply.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service answered with HTTP ${reply.status}.`);
}

export async function ask<Answer>(path: string, call?: Call): Promise<Answer> {
  return (await send(path, call)).json();
}

export function upload<Answer>(route: string, files: File[], signal: AbortSignal) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  return ask<Answer>(route, { body, signal });
}

export async function download(name: string, results: object[], format: "csv" | "zip") {
  const reply = await send(`download?format=${format}`, { body: { name, results } });
  // Without the mark, Excel misreads UTF-8.
  save(new Blob([format === "csv" ? "\ufeff" : "", await reply.blob()]), `${name}.${format}`);
}

export function save(content: Blob | string, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = name.replace(/[^\w.()+-]+/g, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
