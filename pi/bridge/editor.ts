// The frame around Pi's editor. It is the one view drawn here, since typing must not wait for the engine.

import {
  CustomEditor,
  type ExtensionAPI,
  type ExtensionContext,
  type KeybindingsManager,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import {
  type EditorTheme,
  replaceControlCharacters,
  truncateToWidth,
  type TUI,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { paint, textIn } from "./paint.ts";
import type { EditorLook, EditorState } from "./wire.ts";

type Indicator = Parameters<CustomEditor["setWorkingStatusIndicator"]>[0];

/** What the frame shows, read at each render. */
export interface Dress {
  look: EditorLook;
  theme: Theme;
  model: string | undefined;
  renderMs: number[];
}

/** A side, and the space beside it. */
const SIDE = 2;
const NARROWEST_BOX = 12;

export class FramedEditor extends CustomEditor {
  readonly #dress: () => Dress;
  #indicator: Indicator;
  #bottom = "";
  #isBoxed = false;

  constructor(tui: TUI, theme: EditorTheme, keybindings: KeybindingsManager, dress: () => Dress) {
    super(tui, theme, keybindings, { embedWorkingStatus: true });
    this.#dress = dress;
  }

  /** Pi's indicator has the timer, and also tells of retries and compaction. */
  override setWorkingStatusIndicator(indicator: Indicator): void {
    this.#indicator = indicator;
  }

  override render(width: number): string[] {
    const [{ look, renderMs }, started] = [this.#dress(), performance.now()];
    this.#isBoxed = look.style === "boxed" && width >= NARROWEST_BOX;
    const rows = this.#isBoxed ? this.#box(super.render(width - 2 * SIDE)) : super.render(width);
    if (renderMs.push(performance.now() - started) > look.timed_renders) renderMs.shift();
    return rows;
  }

  override handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    return super.handleMouse(this.#isBoxed ? { ...event, x: event.x - SIDE, width: event.width - 2 * SIDE } : event);
  }

  protected override renderTopBorder(width: number, hiddenLines: number): string {
    const { look, theme, model } = this.#dress();
    const label = (parts: (string | false | undefined)[], room: number): string => {
      const text = truncateToWidth(parts.filter(Boolean).join(" "), Math.max(0, room - 2), "…");
      return visibleWidth(text) > 1 ? ` ${text} ` : "";
    };
    const corners = this.#isBoxed ? "" : this.borderColor("─");
    const room = width - 2 * visibleWidth(corners);
    const right = label(
      [
        hiddenLines > 0 && this.borderColor(`↑ ${hiddenLines} more`),
        look.shows_model && model && theme.fg("muted", replaceControlCharacters(model)),
      ],
      room,
    );
    const leftRoom = room - visibleWidth(right) - 1;
    const left = label([paint(look.badge, theme), this.#indicator?.renderInBorder(width)], leftRoom);
    const rule = "─".repeat(Math.max(0, room - visibleWidth(left + right)));
    return truncateToWidth(corners + left + this.borderColor(rule) + right + corners, width, "");
  }

  protected override renderBottomBorder(width: number, hiddenLines: number): string {
    return (this.#bottom = super.renderBottomBorder(width, hiddenLines));
  }

  /** The rows after the bottom border are the completion menu. */
  #box(rows: string[]): string[] {
    const bottom = rows.lastIndexOf(this.#bottom);
    return rows.map((row, at) => {
      if (at > bottom) return " ".repeat(SIDE) + row;
      const [before, after] = at === 0 ? ["╭─", "─╮"] : at === bottom ? ["╰─", "─╯"] : ["│ ", " │"];
      return this.borderColor(before) + row + this.borderColor(after);
    });
  }
}

export class EditorFrame {
  readonly #ctx: ExtensionContext;
  readonly #renderMs: number[] = [];
  #look: EditorLook | undefined;
  #model: string | undefined;
  #tui: TUI | undefined;
  #activity = "";

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#ctx = ctx;
    if (ctx.mode !== "tui") return;
    this.#model = ctx.model?.name;
    pi.on("model_select", ({ model }) => void (this.#model = model.name));
    pi.on("agent_start", () => this.#spin());
    pi.on("turn_start", () => this.#tell("Thinking"));
    pi.on("message_update", ({ assistantMessageEvent: { type } }) =>
      this.#tell(type.startsWith("thinking") ? "Thinking" : "Streaming"),
    );
    pi.on("tool_execution_start", () => this.#tell("Running tools"));
  }

  dress(look: EditorLook): void {
    const { ui } = this.#ctx;
    this.#look = look;
    if (this.state().is_foreign) return;
    if (look.style !== "plain" && !this.#isOn()) ui.setEditorComponent(this.#build);
    else if (look.style === "plain" && this.#isOn()) {
      ui.setEditorComponent(undefined);
      ui.setWorkingIndicator();
      ui.setWorkingMessage();
      this.#activity = "";
    }
    this.#spin();
    this.#tui?.requestRender();
  }

  state(): EditorState {
    return { is_foreign: !this.#isOn() && this.#ctx.ui.getEditorComponent() !== undefined, render_ms: this.#renderMs };
  }

  readonly #build = (tui: TUI, editorTheme: EditorTheme, keybindings: KeybindingsManager): FramedEditor => {
    // Pi may draw the editor once more after this session's context has expired.
    const { theme } = this.#ctx.ui;
    const dress = (): Dress => ({ look: this.#look!, theme, model: this.#model, renderMs: this.#renderMs });
    const editor = new FramedEditor(tui, editorTheme, keybindings, dress);
    this.#tui = tui;
    // Pi hands a new editor the draft, but not the earlier prompts.
    for (const entry of this.#ctx.sessionManager.getBranch())
      if (entry.type === "message" && entry.message.role === "user") editor.addToHistory(textIn(entry.message.content));
    return editor;
  };

  #isOn(): boolean {
    return this.#ctx.ui.getEditorComponent() === this.#build;
  }

  /** Pi keeps the frames as they are painted, so each run paints them in the theme of the moment. */
  #spin(): void {
    const { ui } = this.#ctx;
    if (!this.#look || !this.#isOn()) return;
    const frames = this.#look.spinner.map((frame) => ui.theme.fg("accent", frame));
    ui.setWorkingIndicator({ frames, intervalMs: this.#look.tick_ms });
  }

  #tell(activity: string): void {
    if (activity !== this.#activity && this.#isOn()) this.#ctx.ui.setWorkingMessage((this.#activity = activity));
  }
}
