// What the engine can do with the main session and its user.

import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentToolUpdateCallback, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { idOf, piUsageOf } from "./requests.ts";
import { replyOf } from "./transcript.ts";
import type { AgentId, Catalog, Level, ModelId, Reply, Usage } from "./wire.ts";

/** Pi does not say when it declines a prompt, or when another extension takes it. */
const START_LIMIT_MS = 10_000;

export class MainSession {
  /** Where each running tool call of ours shows its progress, by key. */
  readonly progress = new Map<string, AgentToolUpdateCallback | undefined>();
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  #last: AssistantMessage | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    pi.on("message_end", ({ message }) => void (message.role === "assistant" && (this.#last = message)));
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

  prompt(text: string): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const unstarted = setTimeout(
        () => this.#ctx.isIdle() && reject(new Error("Pi did not take the prompt")),
        START_LIMIT_MS,
      ).unref();
      const unsubscribe = this.#pi.on("agent_settled", () => {
        clearTimeout(unstarted);
        unsubscribe();
        resolve(replyOf(this.#last));
      });
      this.#pi.on("session_shutdown", () => clearTimeout(unstarted));
      this.#pi.sendUserMessage(text, { deliverAs: "followUp" });
    });
  }

  steer(text: string): void {
    if (this.#ctx.isIdle()) throw new Error("it is not working just now");
    this.#pi.sendUserMessage(text, { deliverAs: "steer" });
  }

  wake(topic: string, text: string): void {
    this.#pi.sendMessage(
      { customType: `reins-${topic}`, content: text, display: true },
      { triggerTurn: true, deliverAs: "followUp" },
    );
  }

  notify(level: Level, text: string): void {
    if (this.#ctx.hasUI) this.#ctx.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  }

  setStatus(key: string, text: string | null): void {
    this.#ctx.ui.setStatus(`reins-${key}`, text ?? undefined);
  }

  showProgress(key: string, text: string): void {
    this.progress.get(key)?.({ content: [{ type: "text", text }], details: undefined });
  }

  async select(title: string, options: string[], signal: AbortSignal): Promise<number | null> {
    const chosen = this.#ctx.hasUI ? await this.#ctx.ui.select(title, options, { signal }) : undefined;
    return chosen !== undefined && options.includes(chosen) ? options.indexOf(chosen) : null;
  }

  addTools(names: string[]): void {
    const active = this.#pi.getActiveTools();
    if (names.some((name) => !active.includes(name))) this.#pi.setActiveTools([...active, ...names]);
  }

  addUsage(agent: AgentId, { provider, id }: ModelId, usage: Usage): void {
    this.#pi.appendUsage({ kind: "subagent", provider, model: id, usage: piUsageOf(usage), note: agent });
  }
}
