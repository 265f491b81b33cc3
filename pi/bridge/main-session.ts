// What the engine can do with the main session and its user.

import { realpathSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentToolUpdateCallback, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { DOCUMENT } from "./dialogs.ts";
import { Lender } from "./lending.ts";
import { idOf, piUsageOf } from "./requests.ts";
import { replyOf } from "./transcript.ts";
import type { AgentId, Catalog, Extension, Fault, JsonValue, Level, MainState, ModelId, Reply, Usage } from "./wire.ts";

/** Pi does not say when it declines a prompt, or when another extension takes it. */
export const START_LIMIT_MS = 10_000;
/** A stored format: the type of the session entries that point into the store. */
export const POINTER = "reins";

export class MainSession {
  /** Where each running tool call of ours shows its progress, by key. */
  readonly progress = new Map<string, AgentToolUpdateCallback | undefined>();
  readonly lender = new Lender();
  readonly state: MainState = { running: false, automatic: false, compacting: false };
  /** The latest response of this run, and what was wrong with it. */
  last: { message: AssistantMessage; fault: Fault | null } | undefined;
  /** The engine, not the user, has aborted this run. */
  interrupted = false;
  quitting = false;
  /** The user's own words that reins has sent, until Pi passes them back as an extension's. */
  readonly relayed = new Set<string>();
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #addedTools = new Set<string>();
  #screenIsGone = false;
  readonly #awaitingReply = new Map<(reply: Reply) => void, NodeJS.Timeout>();

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    const reply = (): void => {
      for (const [resolve, unstarted] of this.#awaitingReply) {
        clearTimeout(unstarted);
        resolve(replyOf(this.last?.message));
      }
      this.#awaitingReply.clear();
    };
    pi.on("agent_settled", reply);
    pi.on("session_shutdown", ({ reason }) => {
      this.#screenIsGone = reason === "quit" && ctx.mode === "tui";
      reply();
    });
  }

  catalog(): Catalog {
    const { model, modelRegistry } = this.#ctx;
    return {
      primary:
        model && modelRegistry.hasConfiguredAuth(model)
          ? { model: idOf(model), thinking: this.#pi.getThinkingLevel() }
          : null,
      available: modelRegistry.getAvailable().map((available) => ({
        model: idOf(available),
        context_window: available.contextWindow || 0,
        takes_images: available.input.includes("image"),
        price: available.cost.input + available.cost.output || 0,
      })),
    };
  }

  otherExtensions(): Extension[] {
    const tools = this.#pi.getAllTools();
    const commands = this.#pi.getCommands().filter(({ source }) => source === "extension");
    const paths = new Set([...tools, ...commands].map(({ sourceInfo }) => sourceInfo.path));
    const from = (path: string, offers: (typeof tools | typeof commands)[number][]): string[] =>
      // Pi numbers the commands that share a name.
      offers.filter(({ sourceInfo }) => sourceInfo.path === path).map(({ name }) => name.replace(/:\d+$/, ""));
    return [...paths]
      .filter((path) => isAbsolute(path) && realpathSync(dirname(path)) !== realpathSync(__dirname))
      .map((path) => ({ path, tools: from(path, tools), commands: from(path, commands) }));
  }

  prompt(text: string): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => void (this.#ctx.isIdle() && reject(new Error("Pi did not take the prompt")));
      this.#awaitingReply.set(resolve, setTimeout(giveUp, START_LIMIT_MS));
      this.relayed.add(text);
      this.#pi.sendUserMessage(text, { deliverAs: "followUp" });
    });
  }

  steer(text: string): void {
    if (this.#ctx.isIdle()) throw new Error("it is not working just now");
    this.#pi.sendUserMessage(text, { deliverAs: "steer" });
  }

  interrupt(): void {
    this.interrupted = true;
    this.#ctx.abort();
  }

  emit(channel: string, data: JsonValue): void {
    this.#pi.events.emit(channel, data);
  }

  quit(): void {
    this.quitting = true;
    this.#ctx.shutdown();
  }

  /** Only a command's handler may switch sessions. */
  reopen(): void {
    const file = this.#ctx.sessionManager.getSessionFile();
    if (!file) return;
    this.#pi.registerCommand("reins-reopen", { handler: async (_args, ctx) => void (await ctx.switchSession(file)) });
    this.#pi.sendUserMessage("/reins-reopen", { expandPromptTemplates: true });
  }

  point(topic: string, revision: string): void {
    this.#pi.appendEntry(POINTER, { topic, revision });
  }

  pointers(): Record<string, string> {
    const entries = this.entries(POINTER) as { topic: string; revision: string }[];
    return Object.fromEntries(entries.map(({ topic, revision }) => [topic, revision]));
  }

  /** The data of this type's entries on the current branch, oldest first. */
  entries(type: string): JsonValue[] {
    const branch = this.#ctx.sessionManager.getBranch();
    return branch.flatMap((entry) =>
      entry.type === "custom" && entry.customType === type ? [entry.data as JsonValue] : [],
    );
  }

  notify(level: Level, text: string): void {
    if (!this.#ctx.hasUI || this.#screenIsGone) process.stderr.write(`${text}\n`);
    else if (level === "lasting" && this.#ctx.mode === "tui") this.#pi.appendEntry(DOCUMENT, text);
    else this.#ctx.ui.notify(text, level === "lasting" ? "info" : level);
  }

  setStatus(key: string, text: string | null): void {
    this.#ctx.ui.setStatus(`reins-${key}`, text ?? undefined);
  }

  showProgress(key: string, text: string): void {
    this.progress.get(key)?.({ content: [{ type: "text", text }], details: undefined });
  }

  /** Pi ignores names that are not registered yet, so those asked for so far are tried again each time. */
  addTools(names: string[]): void {
    for (const name of names) this.#addedTools.add(name);
    const active = this.#pi.getActiveTools();
    const missing = [...this.#addedTools].filter((name) => !active.includes(name));
    if (missing.length > 0) this.#pi.setActiveTools([...active, ...missing]);
  }

  addUsage(agent: AgentId, { provider, id }: ModelId, usage: Usage): void {
    this.#pi.appendUsage({ kind: "subagent", provider, model: id, usage: piUsageOf(usage), note: agent });
  }
}
