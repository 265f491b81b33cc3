// Puts the engine's questions to the user.

import { type ExtensionAPI, type ExtensionContext, highlightCode } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import type { Question } from "./wire.ts";

/** A stored format: the type of the session entries that hold a document the user was shown. */
export const DOCUMENT = "reins-document";

export class Dialogs {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    // As source, since rendering would hide comments from the person who approves them.
    pi.registerEntryRenderer<string>(
      DOCUMENT,
      ({ data }) => new Text(highlightCode(data ?? "", "markdown").join("\n"), 1, 0),
    );
  }

  async ask(question: Question, signal: AbortSignal): Promise<string | null> {
    return (await this.#open(question, signal)) ?? null;
  }

  #open(question: Question, signal: AbortSignal): Promise<string | undefined> {
    const { ui, mode } = this.#ctx;
    if (question.kind === "line") return ui.input(question.title, undefined, { signal });
    if (question.kind === "edit") return ui.editor(question.title, question.text);
    const { title, document, options } = question;
    if (document === null) return ui.select(title, options, { signal });
    if (mode !== "tui") return ui.select(`${title}\n\n${document}`, options, { signal });
    // A dialog cannot scroll, but the transcript can.
    this.#pi.appendEntry(DOCUMENT, document);
    return ui.select(`${title}\n(Page Up to read all of it)`, options, { signal });
  }
}
