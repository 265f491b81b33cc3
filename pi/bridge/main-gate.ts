// Puts the main session's tool calls and model requests to the engine.

import type { ProviderResponse, Usage as PiUsage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Engine } from "./engine.ts";
import { type Link, reasonOf } from "./link.ts";
import type { MainSession } from "./main-session.ts";
import { faultIn, faultOf, idOf, usageOf } from "./requests.ts";
import type { AgentId, Fault, JsonValue } from "./wire.ts";

export const MAIN: AgentId = "main";

/** Anything but a yes from the engine blocks the call. */
export async function checkCall(
  gate: Pick<Link, "call">,
  agent: AgentId,
  call: { id: string; tool: string; input: unknown },
  signal: AbortSignal | undefined,
): Promise<ToolCallEventResult | undefined> {
  try {
    const answer = await gate.call(
      { op: "check_call", agent, call: { ...call, input: call.input as JsonValue } },
      signal,
    );
    return answer.verdict === "allow" ? undefined : { block: true, reason: answer.reason };
  } catch (error) {
    return { block: true, reason: `This call was not run, because it could not be checked: ${reasonOf(error)}` };
  }
}

export function gateMainSession(pi: ExtensionAPI, engine: Engine, main: MainSession): void {
  pi.on("tool_call", (event, ctx) =>
    checkCall(engine, MAIN, { id: event.toolCallId, tool: event.toolName, input: event.input }, ctx.signal),
  );
  pi.on("tool_execution_end", ({ toolCallId, isError }) => {
    engine.link().then(
      (link) => link.note({ op: "call_ended", agent: MAIN, call_id: toolCallId, succeeded: !isError }),
      () => {},
    );
  });
  gateRequests(pi, new MainRequests(engine, main));
}

function gateRequests(pi: ExtensionAPI, requests: MainRequests): void {
  let turnAwaitsRequest = false;
  let response: ProviderResponse | undefined;
  pi.on("turn_start", (_event, ctx) => {
    turnAwaitsRequest = true;
    response = undefined;
    requests.reportWarming(ctx);
  });
  // Unlike `before_provider_request`, this fires for providers that extensions register too.
  pi.on("before_provider_headers", async (_event, ctx) => {
    if (!turnAwaitsRequest || requests.inFlight) return;
    turnAwaitsRequest = false;
    // A throw here would be swallowed, and the request sent.
    if (!(await requests.begin(ctx, ctx.signal))) ctx.abort();
  });
  pi.on("after_provider_response", (event) => void (response = event));
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    turnAwaitsRequest = false;
    requests.finish(message.usage, faultIn(message, response));
  });

  pi.on("session_before_compact", async ({ signal }, ctx) =>
    (await requests.begin(ctx, signal)) ? undefined : { cancel: true },
  );
  pi.on("session_compact", ({ compactionEntry }) => requests.finish(compactionEntry.usage, null));
  pi.on("session_compact_failed", ({ errorMessage }) =>
    requests.finish(undefined, faultOf(errorMessage ?? "aborted", false)),
  );
  pi.on("session_before_tree", async ({ preparation, signal }, ctx) =>
    !preparation.userWantsSummary || (await requests.begin(ctx, signal)) ? undefined : { cancel: true },
  );
  pi.on("session_tree", ({ summaryEntry }) => requests.finish(summaryEntry?.usage, null));
  // A summary that fails on the way to another branch has no event.
  pi.on("agent_start", () => requests.abandon());

  pi.on("cache_warming_decision", async ({ action }, ctx) => {
    requests.reportWarming(ctx);
    return action === "stop" || (await requests.wouldAdmit(ctx)) ? undefined : { action: "stop" };
  });
}

/** The main session has one request at a time. */
class MainRequests {
  readonly #engine: Engine;
  readonly #main: MainSession;
  #held: { link: Link; ticket: number } | undefined;
  #warmingSince = new Date().toISOString();

  constructor(engine: Engine, main: MainSession) {
    this.#engine = engine;
    this.#main = main;
  }

  get inFlight(): boolean {
    return this.#held !== undefined;
  }

  async begin(ctx: ExtensionContext, signal: AbortSignal | undefined): Promise<boolean> {
    this.abandon();
    try {
      this.#held = await this.#ask(ctx, signal);
      return true;
    } catch (error) {
      if (!signal?.aborted) this.#main.notify("error", `The request was not sent: ${reasonOf(error)}`);
      return false;
    }
  }

  finish(usage: PiUsage | undefined, fault: Fault | null): void {
    this.#held?.link.note({ op: "finish", ticket: this.#held.ticket, usage: usageOf(usage), fault });
    this.#held = undefined;
  }

  abandon(): void {
    this.finish(undefined, faultOf("abandoned", false));
  }

  /** Pi does not say when a warming request ends, so it passes the gate but holds no slot. */
  async wouldAdmit(ctx: ExtensionContext): Promise<boolean> {
    const held = await this.#ask(ctx, undefined).catch(() => undefined);
    held?.link.note({
      op: "finish",
      ticket: held.ticket,
      usage: usageOf(undefined),
      fault: faultOf("not held", false),
    });
    return held !== undefined;
  }

  /** What warming cost shows only as entries in the session. */
  reportWarming({ sessionManager: session }: ExtensionContext): void {
    const since = this.#warmingSince;
    for (
      let entry = session.getLeafEntry();
      entry && entry.timestamp > since;
      entry = session.getEntry(entry.parentId ?? "")
    ) {
      if (entry.timestamp > this.#warmingSince) this.#warmingSince = entry.timestamp;
      if (entry.type !== "usage" || entry.kind !== "cache_warm") continue;
      const [model, usage] = [{ provider: entry.provider, id: entry.model }, usageOf(entry.usage)];
      this.#engine.link().then(
        (link) => link.note({ op: "warmed", model, usage }),
        () => {},
      );
    }
  }

  async #ask(ctx: ExtensionContext, signal: AbortSignal | undefined): Promise<{ link: Link; ticket: number }> {
    if (!ctx.model) throw new Error("Pi has no model");
    const link = await this.#engine.link();
    const ticket = link.newId();
    await link.call({ op: "request", ticket, agent: MAIN, model: idOf(ctx.model) }, signal);
    return { link, ticket };
  }
}
