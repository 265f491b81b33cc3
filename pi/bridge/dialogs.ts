// Puts the engine's questions to the user.

import { type ExtensionAPI, type ExtensionContext, highlightCode } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import type { Link } from "./link.ts";
import type { Question } from "./wire.ts";

/** A stored format: the type of the session entries that hold a document the user was shown. */
export const DOCUMENT = "reins-document";

export function showDocuments(pi: ExtensionAPI): void {
  pi.registerEntryRenderer<string>(
    DOCUMENT,
    ({ data }) => new Text(highlightCode(data ?? "", "markdown").join("\n"), 1, 0),
  );
}

export class Dialogs {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
  }

  async ask(question: Question, link: Link, signal: AbortSignal): Promise<string | null> {
    const stopListening = this.#ctx.ui.onTerminalInput(
      () => void link.note({ op: "pressed", surface: null, key: "other" }),
    );
    return (await this.#open(question, signal).finally(stopListening)) ?? null;
  }

  #open(question: Question, signal: AbortSignal): Promise<string | undefined> {
    const { ui, mode } = this.#ctx;
    if (question.kind === "line") return ui.input(question.title, undefined, { signal });
    if (question.kind === "edit") return ui.editor(question.title, question.text);
    const { title, document, options } = question;
    if (document === null) return ui.select(title, options, { signal });
    if (mode !== "tui") return ui.select(`${title}\n\n${document}`, options, { signal });
    // The engine has no module that draws. Pi's own dialog cannot scroll, but the transcript can.
    this.#pi.appendEntry(DOCUMENT, document);
    return ui.select(`${title}\n(Page Up to read all of it)`, options, { signal });
  }
}
