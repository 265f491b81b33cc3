// Tells the engine what happens in the main session.

import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import {
  calculateContextTokens,
  estimateTokens,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import type { Engine } from "./engine.ts";
import { MAIN } from "./main-gate.ts";
import type { MainSession } from "./main-session.ts";
import { addResources } from "./resources.ts";
import { outputOf, textOf } from "./transcript.ts";
import { customMessage, type Wakes } from "./wakes.ts";
import type { Compaction, JsonValue, RunEnding } from "./wire.ts";
import type { Workers } from "./workers.ts";

let exitCode: number | undefined;

/** Pi overwrites `process.exitCode` until the last moment. */
export function exitWith(code: number): void {
  if (exitCode === undefined) process.once("exit", () => (process.exitCode = exitCode));
  exitCode = code;
}

/** With no UI, nothing but a pending handler keeps Pi alive. */
export async function awaitQuiet(engine: Engine, signal?: AbortSignal): Promise<void> {
  const code = await engine.callAcrossRestarts({ op: "await_quiet" }, signal).catch(() => 1);
  if (code !== null && !signal?.aborted) exitWith(code);
}

export function forwardEvents(
  pi: ExtensionAPI,
  engine: Engine,
  main: MainSession,
  wakes: Wakes,
  workers: Workers,
): void {
  let compacted = false;
  pi.on("input", async ({ text, images, source, streamingBehavior }, ctx) => {
    const prompt = {
      text,
      has_images: (images?.length ?? 0) > 0,
      from_user: source !== "extension" || main.relayed.delete(text),
      queued: streamingBehavior ?? null,
    };
    wakes.userSpoke(true);
    // If there is no engine, the request that follows is refused with the reason.
    const outcome = await engine.call({ op: "receive", prompt }).catch(() => undefined);
    wakes.userSpoke(outcome?.action !== "handled");
    if (outcome?.action === "handled" && !ctx.hasUI) await awaitQuiet(engine);
    return outcome;
  });
  pi.on("before_agent_start", async ({ messageType, systemPromptOptions }) => {
    endRun();
    const automatic = messageType === "custom";
    Object.assign(main.state, { running: true, automatic });
    main.last = undefined;
    main.interrupted = false;
    compacted = false;
    workers.inherit(systemPromptOptions, true);
    const [setup] = await Promise.all([
      engine.callAcrossRestarts({ op: "begin_run", automatic }),
      addResources(engine, systemPromptOptions),
    ]).catch(() => []);
    for (const { name, text } of setup?.sections ?? []) systemPromptOptions.sections[name] = text;
    return setup?.context ? { message: customMessage(setup.context) } : undefined;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant" || message.stopReason === "error" || message.stopReason === "aborted") return;
    const calls = message.content.filter((block) => block.type === "toolCall");
    engine.note({
      op: "responded",
      text: textOf(message),
      calls: calls.map(({ id, name, arguments: input }) => ({ id, tool: name, input: input as JsonValue })),
    });
  });
  pi.on("tool_execution_end", ({ toolCallId, parentToolCallId, isError, result }) => {
    if (main.lender.isLoan(parentToolCallId)) return;
    engine.note({ op: "call_ended", agent: MAIN, call_id: toolCallId, succeeded: !isError, output: outputOf(result) });
  });
  pi.on("session_info_changed", ({ name }) => engine.note({ op: "titled", title: name ?? "" }));
  pi.on("session_tree", () => engine.note({ op: "branch_changed", pointers: main.pointers() }));

  // Pi aborts a run for Esc, but also on its way to compacting or closing. Which it was shows a moment later.
  let settled: { ending: RunEnding; context_used: number | null } | undefined;
  const endRun = (ending?: RunEnding): void => {
    if (settled) engine.note({ op: "settled", ...settled, ...(ending && { ending }) });
    settled = undefined;
  };
  pi.on("agent_settled", async ({ aborted }, ctx) => {
    main.state.running = false;
    settled = {
      ending: aborted ? { kind: main.interrupted ? "interrupted" : "aborted" } : endingOf(main, ctx),
      context_used: contextUsed(compacted ? undefined : main.last?.message, ctx),
    };
    if (aborted && ctx.hasUI) return void setImmediate(endRun);
    endRun();
    if (ctx.hasUI) return;
    // A wake's turn starts only once this handler has returned.
    const woken = new AbortController();
    wakes.onSent = () => woken.abort();
    await awaitQuiet(engine, woken.signal);
  });
  pi.on("session_shutdown", () => void (settled = undefined));

  const endCompaction = (succeeded: boolean): void => {
    endRun({ kind: "preempted" });
    compacted = true;
    main.state.compacting = false;
    engine.note({ op: "compaction_ended", succeeded });
  };
  const compaction = (reason: string, tokens: number): Compaction => ({
    reason,
    automatic: reason !== "manual" || wakes.compacting,
    tokens: Math.round(tokens),
  });
  pi.on("session_before_compact", async ({ reason, preparation, signal }) => {
    main.state.compacting = true;
    endRun({ kind: "preempted" });
    await engine
      .call({ op: "before_compaction", compaction: compaction(reason, preparation.tokensBefore) }, signal)
      .catch(() => {});
  });
  pi.on("session_compact", async ({ reason, willRetry }, ctx) => {
    const tokens = ctx.sessionManager
      .buildSessionProjection()
      .messages.reduce((sum, message) => sum + estimateTokens(message), 0);
    const restatement = await engine
      .call({ op: "compacted", compaction: compaction(reason, tokens) })
      .catch(() => null);
    // Steering reaches the very next request of a run that goes on, but would prolong one that is over.
    const goesOn = main.state.running && (willRetry || main.last?.message.stopReason === "toolUse");
    if (restatement) wakes.send(restatement, goesOn ? { deliverAs: "steer" } : { triggerTurn: false });
    endCompaction(true);
  });
  pi.on("session_compact_failed", () => endCompaction(false));
}

/** Pi's own figure walks the whole session, so the last response's is used while that holds. */
function contextUsed(last: AssistantMessage | undefined, ctx: ExtensionContext): number | null {
  const [tokens, window] = [
    last?.stopReason === "stop" ? calculateContextTokens(last.usage) : 0,
    ctx.model?.contextWindow,
  ];
  if (tokens > 0 && window) return tokens / window;
  const percent = ctx.getContextUsage()?.percent ?? null;
  return percent === null ? null : percent / 100;
}

function endingOf({ last }: MainSession, ctx: ExtensionContext): RunEnding {
  if (!last?.fault) return { kind: "completed" };
  return { kind: "failed", fault: last.fault, overflow: isContextOverflow(last.message, ctx.model?.contextWindow) };
}
