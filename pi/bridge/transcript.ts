// Opening a worker's transcript, and reading how a conversation ended.

import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import type { AssistantMessage, ImageContent } from "@earendil-works/pi-ai";
import { type ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import type { Ending, History, Reply, WorkerSpec } from "./wire.ts";

export const textOf = (
  message: { content: (AssistantMessage["content"][number] | ImageContent)[] } | undefined,
): string => (message?.content ?? []).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

const OUTPUT_SENT = 4000;

/** The start of a tool's result. Tools of extensions may return anything. */
export const outputOf = (result: { content?: AssistantMessage["content"] } | undefined): string =>
  textOf({ content: result?.content ?? [] }).slice(0, OUTPUT_SENT);

export function replyOf(last: AssistantMessage | undefined): Reply {
  return { ending: endingOf(last), text: textOf(last) };
}

function endingOf(last: AssistantMessage | undefined): Ending {
  switch (last?.stopReason) {
    case "stop":
      return { kind: "finished" };
    case "length":
      return { kind: "truncated" };
    case "aborted":
      return { kind: "aborted" };
    default:
      return { kind: "failed", error: last?.errorMessage ?? "the run ended before a final message" };
  }
}

export function openTranscript(
  spec: WorkerSpec,
  cwd: string,
  unanswered: string,
  ctx: ExtensionContext,
): [SessionManager, History] {
  if (spec.fork && !existsSync(spec.transcript)) {
    const header = {
      ...ctx.sessionManager.getHeader(),
      id: randomUUID(),
      parentSession: ctx.sessionManager.getSessionFile(),
    };
    const lines = [header, ...ctx.sessionManager.getBranch()].map((entry) => `${JSON.stringify(entry)}\n`);
    writeFileSync(spec.transcript, lines.join(""));
  }
  const transcript = SessionManager.open(spec.transcript, undefined, cwd);
  const messages = transcript.getBranch().flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const at = messages.findLastIndex(({ role }) => role === "assistant" || role === "user");
  const last = messages[at];
  if (last?.role === "assistant" && last.stopReason === "toolUse") {
    const answered = new Set(messages.slice(at).map((message) => message.role === "toolResult" && message.toolCallId));
    for (const call of last.content) {
      if (call.type !== "toolCall" || answered.has(call.id)) continue;
      const content = [{ type: "text" as const, text: unanswered }];
      transcript.appendMessage({
        role: "toolResult",
        toolCallId: call.id,
        toolName: call.name,
        content,
        isError: true,
        timestamp: Date.now(),
      });
    }
  }
  const answer = last?.role === "assistant" && last.stopReason === "stop" ? textOf(last) : null;
  return [transcript, { prompts: messages.filter(({ role }) => role === "user").length, answer }];
}
