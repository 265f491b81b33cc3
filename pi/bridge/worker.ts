// One worker: a real Pi session inside this process, with its tool calls and requests put to the engine.

import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import {
  type AgentSession,
  type BuildSystemPromptOptions,
  createAgentSession,
  type ExtensionContext,
  type ModelRegistry,
  type ModelRuntime,
  type SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { Lender } from "./lending.ts";
import type { Link } from "./link.ts";
import { CallGate } from "./call-gate.ts";
import { gatedStream, type Requester } from "./requests.ts";
import { openTranscript, outputOf, replyOf, textOf } from "./transcript.ts";
import type { AgentId, History, JsonValue, Order, Reply, ToolSpec } from "./wire.ts";
import { WorkerPrompt } from "./worker-prompt.ts";

export type Open = Extract<Order, { op: "open" }>;

/** What all workers have in common. */
export interface Surroundings {
  ctx: ExtensionContext;
  settings: SettingsManager;
  prompt: BuildSystemPromptOptions;
  lender: Lender;
}

const ABORT_LIMIT_MS = 5000;

export class Worker {
  #session: AgentSession | undefined;
  #closed = false;
  #last: AssistantMessage | undefined;
  #writing: AssistantMessage | undefined;
  #lastText = "";

  async open(
    { agent, spec, cwd, unanswered }: Open,
    link: Link,
    { ctx, settings, prompt: inherited, lender }: Surroundings,
  ): Promise<History> {
    if (this.#closed) throw new Error(`${agent} was closed before it started`);
    const prompt = new WorkerPrompt(spec, inherited);
    const { provider, id } = spec.model.model;
    const model = ctx.modelRegistry.find(provider, id);
    if (!model) throw new Error(`Pi has no model ${provider}/${id}`);
    const [sessionManager, history] = openTranscript(spec, cwd, unanswered, ctx);
    const writing = (message: AssistantMessage): void => void (this.#writing = message);
    const { session } = await createAgentSession({
      cwd,
      // A session would route a virtual model through a private API. The registry does it for us instead.
      model: model.api === "pi-virtual" ? { ...model, api: "reins-routed" } : model,
      ...(spec.model.thinking && { thinkingLevel: spec.model.thinking }),
      modelRuntime: gatedRuntime(ctx.modelRegistry, model, sessionManager.getSessionId(), {
        agent,
        link,
        writing,
        silenceMs: settings.getHttpIdleTimeoutMs(),
      }),
      settingsManager: settings,
      sessionManager,
      tools: [...spec.tools, ...spec.offered.map(({ name }) => name)],
      customTools: [...lender.lend(spec.tools), ...spec.offered.map((tool) => engineTool(tool, agent, link))],
      resourceLoader: prompt.loader(),
    });
    prompt.customise(session);
    const gate = new CallGate(link, agent);
    const piAfterToolCall = session.agent.afterToolCall;
    session.agent.beforeToolCall = ({ toolCall, args }, signal) => gate.check(toolCall.id, toolCall.name, args, signal);
    session.agent.afterToolCall = async (call, signal) =>
      (await gate.review(call.toolCall.id, call.result.content)) ?? piAfterToolCall?.(call, signal);
    session.subscribe((event) => {
      if (event.type === "tool_execution_end") {
        link.note({
          op: "call_ended",
          agent,
          call_id: event.toolCallId,
          succeeded: !event.isError,
          output: outputOf(event.result),
        });
      } else if (event.type === "message_end" && event.message.role === "assistant") {
        this.#last = event.message;
        this.#lastText = textOf(event.message).trim() || textOf(this.#writing).trim() || this.#lastText;
        this.#writing = undefined;
      }
    });
    this.#session = session;
    if (this.#closed) await this.close();
    return history;
  }

  async prompt(text: string): Promise<Reply> {
    if (!this.#session) throw new Error("it is not open");
    this.#last = undefined;
    await this.#session.prompt(text, { expandPromptTemplates: false });
    return replyOf(this.#last);
  }

  steer(text: string): void {
    if (!this.#session?.isStreaming) throw new Error("it is not working just now");
    this.#session.agent.steer({ role: "user", content: [{ type: "text", text }], timestamp: Date.now() });
  }

  async close(): Promise<string> {
    this.#closed = true;
    const session = this.#session;
    this.#session = undefined;
    if (session && !session.isIdle) {
      // A tool may ignore its signal.
      await new Promise<void>((resolve) => {
        setTimeout(resolve, ABORT_LIMIT_MS).unref();
        session.abort().then(resolve, resolve);
      });
    }
    session?.dispose();
    return this.#lastText;
  }
}

function engineTool({ name, description, parameters }: ToolSpec, agent: AgentId, link: Link): ToolDefinition {
  return {
    name,
    label: name,
    description,
    parameters: parameters as object,
    async execute(id, input, signal) {
      const call = { id, tool: name, input: input as JsonValue };
      const text = await link.call({ op: "run_worker_tool", agent, call }, signal);
      return { content: [{ type: "text", text }], details: undefined };
    },
  };
}

/**
 * The part of a model runtime that a session uses, on the main session's providers and logins.
 * A fresh runtime would lack those that extensions registered. Compaction streams through here too.
 */
function gatedRuntime(registry: ModelRegistry, model: Model<Api>, sessionId: string, who: Requester): ModelRuntime {
  const runtime: Partial<ModelRuntime> = {
    streamSimple: (_model, context, options = {}) =>
      gatedStream(who, {
        model,
        context,
        options,
        purpose: options.sessionId === sessionId ? "turn" : "summary",
        send: (attempt) => registry.streamSimple(model, context, attempt),
      }),
    hasConfiguredAuth: () => true,
    isUsingOAuth: () => registry.isUsingOAuth(model),
    getModel: (provider, id) => registry.find(provider, id),
    getAvailableSnapshot: () => registry.getAvailable(),
  };
  return runtime as ModelRuntime;
}
