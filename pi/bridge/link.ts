// The bridge's end of the pipe: frames, calls in both directions, and noticing an engine that has hung.

import type { Readable, Writable } from "node:stream";
import type { Frame, Order, Report, ReportAnswers } from "./wire.ts";

export type Call = Extract<Report, { op: keyof ReportAnswers }>;
export type Note = Exclude<Report, Call>;
export type Answer<C extends Call> = ReportAnswers[C["op"]];
export type Obey = (order: Order, link: Link, signal: AbortSignal) => unknown;

/** The engine went away with this call unanswered. */
export class Lost extends Error {}

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

// Seconds are counted, not read from a clock, so a machine that slept is not taken for a hang.
const SILENT_SECONDS = 10;
const SILENT_SECONDS_AFTER_ESC = 2;
const LONE_SURROGATE = /\\ud[89a-f]/;

interface Pending {
  resolve(body: unknown): void;
  reject(error: Error): void;
  signal: AbortSignal | undefined;
}

export class Link {
  /** Resolves once the link is unusable. */
  readonly closed: Promise<void>;
  readonly #output: Writable;
  readonly #maxFrameBytes: number;
  readonly #obey: Obey;
  readonly #pending = new Map<number, Pending>();
  readonly #orders = new Map<number, AbortController>();
  #markClosed = (): void => {};
  #loss: Lost | undefined;
  #nextId = 0;
  #outbox = "";
  #silentSeconds = 0;
  #watchdog: NodeJS.Timeout | undefined;

  constructor(input: Readable, output: Writable, maxFrameBytes: number, obey: Obey) {
    this.#output = output;
    this.#maxFrameBytes = maxFrameBytes;
    this.#obey = obey;
    this.closed = new Promise((resolve) => (this.#markClosed = resolve));
    let unfinished = "";
    // Not readline, which also splits on U+2028.
    input.setEncoding("utf8").on("data", (chunk: string) => {
      this.#silentSeconds = 0;
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      try {
        for (const line of lines) this.#receive(JSON.parse(line));
      } catch (error) {
        this.close(`the reins engine sent nonsense (${reasonOf(error)})`);
      }
    });
    const stopped = (): void => this.close("the reins engine stopped");
    input.on("close", stopped).on("error", stopped);
    output.on("error", stopped);
  }

  get isClosed(): boolean {
    return this.#loss !== undefined;
  }

  /** A number that no call or ticket of this link has had. */
  newId(): number {
    return this.#nextId++;
  }

  /** Aborting `signal` asks the engine to answer at once. The answer may still be a yes. */
  async call<C extends Call>(call: C, signal?: AbortSignal): Promise<Answer<C>> {
    if (this.#loss) throw this.#loss;
    const id = this.newId();
    const cancel = (): void => this.#send({ cancel: id });
    this.#send({ call: [id, call] });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    this.#watchdog ??= setInterval(() => this.#checkPulse(), 1000).unref();
    try {
      return (await new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject, signal }))) as Answer<C>;
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  note(note: Note): void {
    this.#send({ note });
  }

  close(why: string): void {
    this.#loss ??= new Lost(why);
    for (const pending of this.#pending.values()) pending.reject(this.#loss);
    for (const order of this.#orders.values()) order.abort();
    this.#markClosed();
  }

  #checkPulse(): void {
    if (this.#pending.size === 0) {
      clearInterval(this.#watchdog);
      this.#watchdog = undefined;
      return;
    }
    const interrupted = [...this.#pending.values()].some(({ signal }) => signal?.aborted);
    if (this.#silentSeconds++ < (interrupted ? SILENT_SECONDS_AFTER_ESC : SILENT_SECONDS)) this.#send({ ping: null });
    else this.close("the reins engine stopped answering");
  }

  #receive(frame: Frame<Order>): void {
    if (this.#loss) return;
    if ("reply" in frame) this.#pending.get(frame.reply[0])?.resolve(frame.reply[1]);
    else if ("fail" in frame) this.#pending.get(frame.fail[0])?.reject(new Error(frame.fail[1]));
    else if ("call" in frame) void this.#carryOut(frame.call[1], frame.call[0]);
    else if ("note" in frame) void this.#carryOut(frame.note, undefined);
    else if ("cancel" in frame) this.#orders.get(frame.cancel)?.abort();
  }

  async #carryOut(order: Order, id: number | undefined): Promise<void> {
    const cancelled = new AbortController();
    if (id !== undefined) this.#orders.set(id, cancelled);
    try {
      const answer = await this.#obey(order, this, cancelled.signal);
      if (id !== undefined) this.#send({ reply: [id, answer ?? null] });
    } catch (error) {
      if (id !== undefined) this.#send({ fail: [id, reasonOf(error)] });
    } finally {
      if (id !== undefined) this.#orders.delete(id);
    }
  }

  #send(frame: Frame<unknown>): void {
    if (this.#loss) return;
    let line = JSON.stringify(frame);
    // Half of a surrogate pair is legal in JavaScript but not in UTF-8.
    if (LONE_SURROGATE.test(line)) {
      line = JSON.stringify(frame, (_key, value: unknown) =>
        typeof value === "string" ? value.toWellFormed() : value,
      );
    }
    if (Buffer.byteLength(line) > this.#maxFrameBytes) {
      throw new Error(
        `reins takes at most ${this.#maxFrameBytes >> 20} MiB at once\n help: split this into smaller parts`,
      );
    }
    if (this.#outbox === "") process.nextTick(() => this.#flush());
    this.#outbox += `${line}\n`;
  }

  #flush(): void {
    if (this.#output.writable) this.#output.write(this.#outbox);
    this.#outbox = "";
  }
}
