// The node's JSON API.

/** @import { Answer, Refusal, Replies, Rows } from "../../replies.js" */
import { authorization } from "./token.js";

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Parameters */

/**
 * @template {keyof Rows} [Command=keyof Rows]
 * @typedef {{ command: Command, parameters: Parameters }} Question
 */

/** Why there is no answer. */
export class Failure extends Error {
  /** @param {Refusal} refusal */
  constructor(refusal) {
    super(refusal.message);
    this.refusal = refusal;
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof Failure) return error;
    reportError(error);
    return new Failure({ kind: "page", message: String(error) });
  }
}

const UNREACHABLE = { kind: "unreachable", message: "the connection to the node was lost" };

/**
 * Sends a request, and gives what `read` makes of its whole reply.
 * @template Body
 * @param {string} command
 * @param {Parameters | undefined} parameters Those that are empty or false are left out.
 * @param {AbortSignal | undefined} signal
 * @param {(response: Response) => Promise<Body>} read
 */
export async function request(command, parameters, signal, read) {
  const given = Object.entries(parameters ?? {}).filter(([, it]) =>
    Array.isArray(it) ? it.length > 0 : it !== "" && it !== false,
  );
  const headers = { ...authorization(), "Content-Type": "application/json" };
  const post = parameters && { method: "POST", body: JSON.stringify(Object.fromEntries(given)) };
  try {
    const response = await fetch(`api/${command}`, { ...post, headers, signal: signal ?? null });
    if (!response.ok) throw new Failure(await refusalIn(response));
    const body = await read(response);
    signal?.throwIfAborted();
    return body;
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(UNREACHABLE);
  }
}

/** @param {Response} response */
async function refusalIn(response) {
  /** @type {Promise<{ error?: Refusal } | null>} */
  const body = response.json().catch(() => null);
  return (await body)?.error ?? { kind: "io", message: `the node answered ${response.status}` };
}

/**
 * @template {keyof Replies} Command
 * @param {Command} command
 * @param {Parameters} [parameters]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Replies[Command]>}
 */
export function call(command, parameters, signal) {
  return request(command, parameters, signal, (response) => response.json());
}

const MOST_REMEMBERED = 200;

/**
 * Whole answers, oldest first. They never go stale, since each question names a version.
 * @type {Map<string, Answer>}
 */
const remembered = new Map();

/**
 * @template {keyof Rows} Command
 * @template [Row=Rows[Command]]
 * @param {Question<Command>} question
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer<Row>>}
 */
export async function ask({ command, parameters }, signal) {
  const key = JSON.stringify([command, parameters]);
  /** @type {(response: Response) => Promise<Answer>} */
  const read = (response) => response.json();
  const answer = remembered.get(key) ?? (await request(command, parameters, signal, read));
  remembered.delete(key);
  // A saved query may be saved anew under its name.
  if (answer.complete && !/["']\s*@/.test(key)) remembered.set(key, answer);
  const [oldest = ""] = remembered.keys();
  if (remembered.size > MOST_REMEMBERED) remembered.delete(oldest);
  return /** @type {Answer<Row>} */ (answer);
}

/** Hands out signals, each of which aborts the one before it. */
export class Latest {
  #controller = new AbortController();

  next() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}
