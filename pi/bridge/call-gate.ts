// Puts one session's tool calls to the engine.

import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { type Link, reasonOf } from "./link.ts";
import { textOf } from "./transcript.ts";
import type { AgentId, JsonValue, ToolCall } from "./wire.ts";

/** Whatever goes wrong here, the call or its result is held back. */
export class CallGate {
  readonly #engine: Pick<Link, "call">;
  readonly #agent: AgentId;
  readonly #toReview = new Map<string, ToolCall>();

  constructor(engine: Pick<Link, "call">, agent: AgentId) {
    this.#engine = engine;
    this.#agent = agent;
  }

  async check(
    id: string,
    tool: string,
    input: unknown,
    signal: AbortSignal | undefined,
  ): Promise<ToolCallEventResult | undefined> {
    const call = { id, tool, input: input as JsonValue };
    try {
      const answer = await this.#engine.call({ op: "check_call", agent: this.#agent, call }, signal);
      if (answer.verdict === "amend") Object.assign(input as object, answer.arguments);
      if (answer.verdict === "review" || answer.verdict === "amend") this.#toReview.set(id, call);
      return answer.verdict === "deny" ? { block: true, reason: answer.reason } : undefined;
    } catch (error) {
      return { block: true, reason: `This call was not run, because it could not be checked: ${reasonOf(error)}` };
    }
  }

  /** What replaces the call's result, if the engine asked to see it. */
  async review(
    id: string,
    content: (TextContent | ImageContent)[],
  ): Promise<{ content: (TextContent | ImageContent)[]; details: object } | undefined> {
    const call = this.#toReview.get(id);
    if (!call) return undefined;
    this.#toReview.delete(id);
    const text = await this.#engine
      .call({ op: "review_result", agent: this.#agent, call, text: textOf({ content }) })
      .catch((error: unknown) => `The result was held back, because it could not be checked: ${reasonOf(error)}`);
    if (text === textOf({ content })) return undefined;
    // Details can hold a copy of the text.
    return { content: [{ type: "text", text }, ...content.filter(({ type }) => type === "image")], details: {} };
  }
}
