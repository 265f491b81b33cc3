// Shows our tool calls and messages in the transcript, as the engine draws them.

import type { ExtensionAPI, ExtensionContext, Theme, ToolRenderers } from "@earendil-works/pi-coding-agent";
import {
  Box,
  type Component,
  Container,
  replaceControlCharacters,
  type TUI,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { type Engine, processState } from "./engine.ts";
import { Picture, textIn } from "./paint.ts";
import type { Card, Hello, JsonValue, Line } from "./wire.ts";

type Draw = (card: Card, width: number, expanded: boolean) => Promise<Line[] | null>;

/** Made before the session starts: on a switch or a reload, Pi lays out the transcript first. */
export class Cards {
  readonly #pi: ExtensionAPI;
  readonly #engine = Promise.withResolvers<Engine>();
  readonly #messages = new WeakMap<object, CardView>();
  #tui: TUI | undefined;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    pi.registerToolRenderer((tool, next) => (processState.tools?.includes(tool) ? this.#renderers(tool) : next()));
    for (const topic of processState.topics ?? []) this.#expect(topic);
  }

  connect(engine: Engine, hello: Hello, { ui }: ExtensionContext): void {
    processState.tools = hello.tools.map(({ name }) => name);
    processState.topics = hello.commands.map(({ name }) => name);
    for (const topic of processState.topics) this.#expect(topic);
    // Only a component's factory is handed the screen.
    ui.setWidget("reins-cards", (tui) => {
      this.#tui = tui;
      return new Container();
    });
    ui.setWidget("reins-cards", undefined);
    this.#engine.resolve(engine);
  }

  #expect(topic: string): void {
    this.#pi.registerMessageRenderer(`reins-${topic}`, (message, { expanded, outputPad }, theme) => {
      const card = { kind: "message", topic, text: textIn(message.content) } as const;
      const view = this.#view(this.#messages.get(message), card, expanded, theme);
      this.#messages.set(message, view);
      const box = new Box(outputPad, 1, (text) => theme.bg("customMessageBg", text));
      box.addChild(view);
      return box;
    });
  }

  #renderers(tool: string): ToolRenderers {
    return {
      renderCall: (input, theme, { lastComponent, expanded }) =>
        this.#view(lastComponent, { kind: "call", tool, input: (input ?? null) as JsonValue }, expanded, theme),
      renderResult: ({ content }, { expanded }, theme, { lastComponent, isError }) =>
        this.#view(lastComponent, { kind: "result", text: textIn(content), is_error: isError }, expanded, theme),
    };
  }

  #view(last: Component | undefined, card: Card, expanded: boolean, theme: Theme): CardView {
    const view = last instanceof CardView ? last : new CardView(this.#draw, theme);
    view.update(card, expanded);
    return view;
  }

  readonly #draw: Draw = async (card, width, expanded) => {
    const engine = await this.#engine.promise;
    const lines = await engine.callIfUp({ op: "draw_card", card, width, expanded }).catch(() => null);
    setImmediate(() => this.#tui?.requestRender());
    return lines;
  };
}

class CardView implements Component {
  readonly #draw: Draw;
  readonly #theme: Theme;
  readonly #picture = new Picture();
  #wanted: { card: Card; expanded: boolean; key: string } | undefined;
  /** The width that has been asked for since the card last changed. */
  #width: number | undefined;
  #isWaiting = false;

  constructor(draw: Draw, theme: Theme) {
    this.#draw = draw;
    this.#theme = theme;
  }

  update(card: Card, expanded: boolean): void {
    const key = JSON.stringify([card, expanded]);
    if (key !== this.#wanted?.key) this.#width = undefined;
    this.#wanted = { card, expanded, key };
    this.invalidate();
  }

  /** One request at a time, however fast arguments stream in or the window is dragged. */
  render(width: number): string[] {
    if (this.#wanted && this.#width !== width && !this.#isWaiting) {
      const { card, expanded } = this.#wanted;
      [this.#width, this.#isWaiting] = [width, true];
      void this.#draw(card, width, expanded).then((lines) => {
        this.#picture.set(lines ?? undrawn(card, width));
        this.#isWaiting = false;
      });
    }
    return this.#picture.render(width, this.#theme);
  }

  invalidate(): void {
    this.#picture.invalidate();
  }
}

/** For when there is no engine, or none that draws. */
function undrawn(card: Card, width: number): Line[] {
  const rows = (card.kind === "call" ? card.tool : card.text).split("\n").map(replaceControlCharacters);
  return rows.flatMap((row) => wrapTextWithAnsi(row, width)).map((text) => [{ text, role: "toolOutput" }]);
}
