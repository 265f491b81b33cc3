// Puts the main session's tool calls and model requests to the engine.

import type { ProviderResponse } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { CallGate } from "./call-gate.ts";
import type { Engine } from "./engine.ts";
import { type Link, reasonOf } from "./link.ts";
import type { MainSession } from "./main-session.ts";
import { faultIn, faultOf, idOf, usageOf, usageOrEstimate } from "./requests.ts";
import type { AgentId, Fault, ModelId, Purpose, Usage } from "./wire.ts";

export const MAIN: AgentId = "main";

export function gateMainSession(pi: ExtensionAPI, engine: Engine, main: MainSession): void {
  const gate = new CallGate(engine, MAIN);
  pi.on("tool_call", (event, ctx) =>
    main.lender.isLoan(event.parentToolCallId)
      ? undefined
      : gate.check(event.toolCallId, event.toolName, event.input, ctx.signal),
  );
  pi.on("tool_result", (event) => gate.review(event.toolCallId, event.content));
  gateRequests(pi, new MainRequests(engine, main), main);
}

function gateRequests(pi: ExtensionAPI, requests: MainRequests, main: MainSession): void {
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
    if (!(await requests.begin(ctx, "turn", ctx.signal))) ctx.abort();
  });
  pi.on("after_provider_response", (event) => void (response = event));
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    turnAwaitsRequest = false;
    main.last = { message, fault: faultIn(message, response) };
    requests.finish(
      usageOrEstimate(message, ctx.model, () => ctx.getContextUsage()?.tokens ?? 0),
      main.last.fault,
    );
  });

  pi.on("session_before_compact", async ({ signal }, ctx) =>
    (await requests.begin(ctx, "summary", signal)) ? undefined : { cancel: true },
  );
  pi.on("session_compact", ({ compactionEntry }) => requests.finish(usageOf(compactionEntry.usage), null));
  pi.on("session_compact_failed", ({ errorMessage }) =>
    requests.finish(usageOf(undefined), faultOf(errorMessage ?? "aborted", false)),
  );
  pi.on("session_before_tree", async ({ preparation, signal }, ctx) =>
    !preparation.userWantsSummary || (await requests.begin(ctx, "summary", signal)) ? undefined : { cancel: true },
  );
  pi.on("session_tree", ({ summaryEntry }) => requests.finish(usageOf(summaryEntry?.usage), null));
  // A summary that fails on the way to another branch has no event.
  pi.on("agent_start", () => requests.abandon());

  pi.on("cache_warming_decision", async ({ action }, ctx) => {
    requests.reportWarming(ctx);
    return action === "stop" || (await requests.wouldAdmit(ctx)) ? undefined : { action: "stop" };
  });
}

interface Admitted {
  link: Link;
  ticket: number;
  model: ModelId;
}

/** The main session has one request at a time. */
class MainRequests {
  readonly #engine: Engine;
  readonly #main: MainSession;
  #held: Admitted | undefined;
  #warmingSince = new Date().toISOString();

  constructor(engine: Engine, main: MainSession) {
    this.#engine = engine;
    this.#main = main;
  }

  get inFlight(): boolean {
    return this.#held !== undefined;
  }

  async begin(ctx: ExtensionContext, purpose: Purpose, signal: AbortSignal | undefined): Promise<boolean> {
    this.abandon();
    try {
      this.#held = await this.#ask(ctx, purpose, signal);
      return true;
    } catch (error) {
      if (!signal?.aborted) this.#main.notify("warning", `The request was not sent: ${reasonOf(error)}`);
      return false;
    }
  }

  finish(usage: Usage, fault: Fault | null): void {
    if (!this.#held) return;
    const { link, ticket, model } = this.#held;
    this.#held = undefined;
    // A new engine knows no ticket of the last one's, but takes the cost of a request that it did not admit.
    if (link.isClosed) this.#engine.note({ op: "warmed", model, usage });
    else link.note({ op: "finish", ticket, usage, fault });
  }

  abandon(): void {
    this.finish(usageOf(undefined), faultOf("abandoned", false));
  }

  /** Pi does not say when a warming request ends, so it passes the gate but holds no slot. */
  async wouldAdmit(ctx: ExtensionContext): Promise<boolean> {
    const held = await this.#ask(ctx, "warming", undefined).catch(() => undefined);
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
      this.#engine.note({ op: "warmed", model, usage });
    }
  }

  async #ask(ctx: ExtensionContext, purpose: Purpose, signal: AbortSignal | undefined): Promise<Admitted> {
    if (!ctx.model) throw new Error("Pi has no model");
    const model = idOf(ctx.model);
    // Giving up would abort the run, which a goal takes for Esc.
    return this.#engine.acrossRestarts(async (link) => {
      const ticket = link.newId();
      await link.call({ op: "request", ticket, agent: MAIN, model, purpose }, signal);
      return { link, ticket, model };
    });
  }
}
