// A worker's model requests: each attempt waits for the engine's word, and only the last reaches the transcript.

import {
  type Api,
  type AssistantMessage,
  type AssistantMessageEventStream,
  calculateCost,
  type Context,
  createAssistantMessageEventStream,
  isRetryableAssistantError,
  type Model,
  type ProviderResponse,
  type SimpleStreamOptions,
  type Usage as PiUsage,
} from "@earendil-works/pi-ai";
import { estimateTokens } from "@earendil-works/pi-coding-agent";
import { type Link, reasonOf } from "./link.ts";
import type { AgentId, Fault, ModelId, Purpose, Usage } from "./wire.ts";

export interface Requester {
  agent: AgentId;
  link: Link;
  /** How long a stream may be silent; 0 is for ever. */
  silenceMs: number;
  /** Given the message being written, which Pi goes on filling in. */
  writing(message: AssistantMessage): void;
}

export interface Request {
  model: Model<Api>;
  context: Context;
  options: SimpleStreamOptions;
  purpose: Purpose;
  send(options: SimpleStreamOptions): AssistantMessageEventStream;
}

export const idOf = ({ provider, id }: Model<Api>): ModelId => ({ provider, id });

// Providers that extensions register may report anything, and Pi prices a model whose price varies below zero.
const amount = (reported: number | undefined): number => Math.min(Math.max(0, Number(reported) || 0), 1e12);
const whole = (tokens: number | undefined): number => Math.round(amount(tokens));

export const usageOf = (usage: PiUsage | undefined): Usage => ({
  input: whole(usage?.input),
  output: whole(usage?.output),
  cache_read: whole(usage?.cacheRead),
  cache_write: whole(usage?.cacheWrite),
  cost: amount(usage?.cost?.total),
  estimated: false,
});

/** Some providers answer and report no usage. That must not look free. */
export function usageOrEstimate(
  message: AssistantMessage,
  model: Model<Api> | undefined,
  inputTokens: () => number,
): Usage {
  const reported = usageOf(message.usage);
  const unanswered = message.stopReason === "error" || message.stopReason === "aborted";
  if (unanswered || reported.input + reported.output + reported.cache_read + reported.cache_write > 0) return reported;
  const guess = piUsageOf({ ...reported, input: inputTokens(), output: estimateTokens(message) });
  return { ...usageOf({ ...guess, cost: model ? calculateCost(model, guess) : guess.cost }), estimated: true };
}

export const piUsageOf = ({ input, output, cache_read: cacheRead, cache_write: cacheWrite, cost }: Usage): PiUsage => ({
  input,
  output,
  cacheRead,
  cacheWrite,
  totalTokens: input + output + cacheRead + cacheWrite,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost },
});

export const faultOf = (message: string, retryable: boolean, response?: ProviderResponse): Fault => ({
  message,
  retryable,
  status: response?.status ?? null,
  retry_after: response?.headers["retry-after"] ?? null,
  retry_after_ms: response?.headers["retry-after-ms"] ?? null,
});

export function faultIn(message: AssistantMessage, response: ProviderResponse | undefined): Fault | null {
  if (message.stopReason === "aborted") return faultOf("aborted", false);
  if (message.stopReason !== "error") return null;
  return faultOf(message.errorMessage ?? "the request failed", isRetryableAssistantError(message), response);
}

export function gatedStream(who: Requester, request: Request): AssistantMessageEventStream {
  const stream = createAssistantMessageEventStream();
  void answer(who, request).then((message) => {
    const reason = message.stopReason;
    if (reason === "error" || reason === "aborted") stream.push({ type: "error", reason, error: message });
    else stream.push({ type: "done", reason: reason === "pending" ? "stop" : reason, message });
  });
  return stream;
}

async function answer(who: Requester, request: Request): Promise<AssistantMessage> {
  const { model, context, options, purpose } = request;
  const inputTokens = (): number => context.messages.reduce((sum, message) => sum + estimateTokens(message), 0);
  const { link, agent } = who;
  const ticket = link.newId();
  let last: AssistantMessage | undefined;
  try {
    await link.call({ op: "request", ticket, agent, model: idOf(model), purpose }, options.signal);
    for (;;) {
      const { message, response } = await attempt(who, request);
      last = message;
      const [usage, fault] = [usageOrEstimate(message, model, inputTokens), faultIn(message, response)];
      if (!fault || message.stopReason === "aborted") {
        link.note({ op: "finish", ticket, usage, fault });
        return message;
      }
      await link.call({ op: "retry", ticket, usage, fault }, options.signal);
    }
  } catch (error) {
    return failed(model, last, options.signal, reasonOf(error));
  }
}

/** Streamed pieces stop here. Nobody watches them, and so a failed attempt leaves no trace. */
async function attempt(
  who: Requester,
  { model, options, send }: Request,
): Promise<{ message: AssistantMessage; response: ProviderResponse | undefined }> {
  let response: ProviderResponse | undefined;
  let partial: AssistantMessage | undefined;
  const cut = new AbortController();
  const abort = (): void => cut.abort();
  const silence = who.silenceMs > 0 ? setTimeout(abort, who.silenceMs) : undefined;
  const read = async (): Promise<AssistantMessage> => {
    options.signal?.throwIfAborted();
    const onResponse: SimpleStreamOptions["onResponse"] = (received) => void (response = received);
    const stream = send({ ...options, signal: cut.signal, onResponse, maxRetries: 0 });
    for await (const event of stream) {
      if (cut.signal.aborted) break;
      silence?.refresh();
      if (!partial && "partial" in event) who.writing((partial = event.partial));
    }
    return stream.result();
  };
  options.signal?.addEventListener("abort", abort);
  // Raced, because a provider may ignore its signal.
  const message = await new Promise<AssistantMessage>((resolve) => {
    const silent = `the request timed out: the model sent nothing for ${who.silenceMs / 1000} s`;
    cut.signal.addEventListener("abort", () => resolve(failed(model, partial, options.signal, silent)));
    read().then(resolve, (error: unknown) => resolve(failed(model, partial, options.signal, reasonOf(error))));
  });
  clearTimeout(silence);
  options.signal?.removeEventListener("abort", abort);
  return { message, response };
}

function failed(
  model: Model<Api>,
  partial: AssistantMessage | undefined,
  signal: AbortSignal | undefined,
  why: string,
): AssistantMessage {
  return {
    role: "assistant",
    api: model.api,
    provider: model.provider,
    model: model.id,
    content: partial?.content.filter((block) => block.type === "text") ?? [],
    usage: partial?.usage ?? piUsageOf(usageOf(undefined)),
    stopReason: signal?.aborted ? "aborted" : "error",
    errorMessage: signal?.aborted ? "aborted" : why,
    timestamp: Date.now(),
  };
}
