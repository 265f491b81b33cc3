// Puts the engine's questions to the user.

import { type ExtensionAPI, type ExtensionContext, getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { Markdown } from "@earendil-works/pi-tui";
import type { Question } from "./wire.ts";

/** A stored format: the type of the session entries that hold a document the user was shown. */
const DOCUMENT = "reins-document";

export class Dialogs {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    pi.registerEntryRenderer<string>(DOCUMENT, ({ data }) => new Markdown(data ?? "", 1, 0, getMarkdownTheme()));
  }

  async ask(question: Question, signal: AbortSignal): Promise<string | null> {
    return (await this.#open(question, signal)) ?? null;
  }

  #open(question: Question, signal: AbortSignal): Promise<string | undefined> {
    const { ui, mode } = this.#ctx;
    if (question.kind === "line") return ui.input(question.title, undefined, { signal });
    if (question.kind === "edit") return ui.editor(question.title, question.text);
    const { title, document, options } = question;
    // A dialog cannot scroll, but the transcript can.
    if (document !== null && mode === "tui") this.#pi.appendEntry(DOCUMENT, document);
    return ui.select(document === null || mode === "tui" ? title : `${title}\n\n${document}`, options, { signal });
  }
}
