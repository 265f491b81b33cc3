// Starts the turns that the engine's arbiter orders, but only while Pi is idle and the user has nothing on the way.

import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type MainSession, POINTER, START_LIMIT_MS } from "./main-session.ts";
import { flags } from "./resources.ts";
import type { Message } from "./wire.ts";

/** A stored format: the details of a message that delivered wakes. */
interface Details {
  wakes?: string[];
}

/** How long a message of the user's may take to start its run. Another extension may have taken it instead. */
const USER_FIRST_MS = 2000;
const TIDY_UP_MS = 200;

export const customMessage = ({
  topic,
  text,
  visible,
}: Message): { customType: string; content: string; display: boolean } => ({
  customType: `reins-${topic}`,
  content: `[automatic message from reins]\n${text}`,
  display: visible,
});

export class Wakes {
  /** While a compaction that the engine ordered runs. */
  compacting = false;
  /** Called as a wake is handed to Pi. */
  onSent = (): void => {};
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #main: MainSession;
  readonly #loaded: Promise<unknown>;
  #userSpokeAt = -Infinity;
  #recorded: (() => void) | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, main: MainSession) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#main = main;
    // The last step of loading. A turn that started sooner would lack tools and skills.
    this.#loaded = new Promise((resolve) => pi.on("resources_discover", () => void setImmediate(resolve)));
    // A message on the command line is the user's, and is about to be sent.
    const hasMessage = !ctx.hasUI || flags.messages.length + flags.fileArgs.length > 0;
    pi.on("resources_discover", ({ reason }) => this.userSpoke(hasMessage && reason === "startup"));
    pi.on("agent_start", () => void (this.#userSpokeAt = -Infinity));
    // Pi stores a message after its own `message_end` event, but before either of these.
    pi.on("before_provider_headers", () => this.#confirm());
    pi.on("agent_settled", () => this.#confirm());
  }

  userSpoke(startsRun: boolean): void {
    this.#userSpokeAt = startsRun && this.#ctx.isIdle() ? performance.now() : -Infinity;
  }

  async wake(ids: string[], messages: Message[]): Promise<boolean> {
    await this.#settle();
    if (!this.#isFree()) return false;
    return new Promise((resolve, reject) => {
      const giveUp = (): void =>
        void (this.#main.state.running || this.#main.state.compacting
          ? unstarted.refresh()
          : reject(new Error("Pi did not start the turn")));
      const unstarted = setTimeout(giveUp, START_LIMIT_MS).unref();
      this.#recorded = () => {
        clearTimeout(unstarted);
        resolve(true);
      };
      // Each has its own id, since Pi stores them one by one and may be killed before the last.
      messages.forEach((message, at) =>
        this.send(message, { triggerTurn: at === messages.length - 1 }, { wakes: ids.slice(at, at + 1) }),
      );
      this.onSent();
    });
  }

  delivered(ids: string[]): string[] {
    const entries = this.#ctx.sessionManager.getEntries();
    const recorded = new Set(
      entries.flatMap((entry) => {
        if (entry.type === "custom" && entry.customType === POINTER)
          return [(entry.data as { revision: string }).revision];
        return (entry.type === "custom_message" && (entry.details as Details | undefined)?.wakes) || [];
      }),
    );
    // Another process may have written the file since this one read it.
    const file = this.#ctx.sessionManager.getSessionFile();
    const onDisk = file && existsSync(file) ? readFileSync(file) : undefined;
    return ids.filter((id) => recorded.has(id) || onDisk?.includes(JSON.stringify(id)));
  }

  async compact(customInstructions: string): Promise<boolean> {
    await this.#settle();
    if (!this.#isFree()) return false;
    this.compacting = true;
    // How it went is told by Pi's own events.
    await new Promise((resolve) => this.#ctx.compact({ customInstructions, onComplete: resolve, onError: resolve }));
    this.compacting = false;
    return true;
  }

  send(message: Message, options: { triggerTurn: boolean } | { deliverAs: "steer" }, details?: Details): void {
    this.#pi.sendMessage({ ...customMessage(message), details }, options);
  }

  /** The engine hears of the delivery before it hears of the turn's request. */
  async #confirm(): Promise<void> {
    if (!this.#recorded) return;
    this.#recorded();
    this.#recorded = undefined;
    await new Promise((resolve) => process.nextTick(resolve));
  }

  /** Pi reports the end of a compaction a moment before it is idle. */
  async #settle(): Promise<void> {
    await this.#loaded;
    for (let waited = 0; waited < TIDY_UP_MS && !this.#ctx.isIdle() && !this.#main.state.running; waited += 2)
      await sleep(2);
  }

  #isFree(): boolean {
    return (
      !this.#main.quitting &&
      this.#ctx.isIdle() &&
      !this.#ctx.hasPendingMessages() &&
      performance.now() - this.#userSpokeAt > USER_FIRST_MS
    );
  }
}
