// Puts the engine's views on Pi's screen, and tells it of keys and resizes.

import type { ExtensionAPI, ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Component, TUI, TuiMouseEvent, TuiMouseEventResult } from "@earendil-works/pi-tui";
import { keyNames, keyOf } from "./keys.ts";
import type { Link } from "./link.ts";
import { Picture } from "./paint.ts";
import type { Key, Line, Place, Viewport } from "./wire.ts";

export class Surfaces {
  readonly #ctx: ExtensionContext;
  readonly #open = new Map<number, Surface>();
  #link: Link | undefined;
  #reported = "";
  #isAsking = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#ctx = ctx;
    pi.on("ui_prompt_start", () => void (this.#isAsking = true));
    pi.on("ui_prompt_end", () => void (this.#isAsking = false));
  }

  viewport(): Viewport | null {
    if (this.#ctx.mode !== "tui") return null;
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24, keys: keyNames() };
  }

  draw(id: number, place: Place, lines: Line[], link: Link): void {
    let surface = this.#open.get(id);
    if (!surface) {
      surface = new Surface(place, {
        pressed: (key) => link.note({ op: "pressed", surface: id, key }),
        isAsking: () => this.#isAsking,
      });
      this.#open.set(id, surface);
      surface.mount(this.#ctx, `reins-${id}`);
      this.#follow(link);
    }
    surface.show(lines);
  }

  erase(id: number): void {
    this.#open.get(id)?.unmount();
    this.#open.delete(id);
  }

  /** Their engine has gone, and nothing would answer their keys. */
  eraseAll(): void {
    process.stdout.off("resize", this.#report);
    this.#link = undefined;
    for (const id of this.#open.keys()) this.erase(id);
  }

  #follow(link: Link): void {
    if (!this.#link) process.stdout.on("resize", this.#report);
    this.#link = link;
    this.#report();
  }

  readonly #report = (): void => {
    const viewport = this.viewport();
    if (!viewport || JSON.stringify(viewport) === this.#reported) return;
    this.#reported = JSON.stringify(viewport);
    this.#link?.note({ op: "resized", viewport });
  };
}

interface Surroundings {
  pressed(key: Key): void;
  isAsking(): boolean;
}

class Surface implements Component {
  /** Pi sets this. */
  focused = false;
  /** Else Pi's transcript takes the page keys. */
  capturesViewportInput = true;
  readonly #place: Place;
  readonly #around: Surroundings;
  readonly #picture = new Picture();
  #screen: { tui: TUI; theme: Theme } | undefined;
  #remove: (() => void) | undefined;

  constructor(place: Place, around: Surroundings) {
    this.#place = place;
    this.#around = around;
  }

  mount({ ui }: ExtensionContext, name: string): void {
    const attach = (tui: TUI, theme: Theme, remove: () => void): this => {
      this.#screen = { tui, theme };
      this.#remove = remove;
      return this;
    };
    if (this.#place === "live" || this.#place === "footer") {
      const placement = this.#place === "live" ? "aboveEditor" : "belowEditor";
      return ui.setWidget(name, (tui, theme) => attach(tui, theme, () => ui.setWidget(name, undefined)), { placement });
    }
    const options =
      this.#place === "full"
        ? { overlay: true, overlayOptions: { width: "100%", maxHeight: "100%", anchor: "top-left" } as const }
        : { blocked: { kind: "question", message: "reins has a question" } as const };
    ui.custom<void>((tui, theme, _keybindings, done) => attach(tui, theme, done), options).catch(() =>
      this.#around.pressed("cancel"),
    );
  }

  unmount(): void {
    this.#remove?.();
  }

  /** Pi calls this when it removes the surface by itself too, as it does for a reload. */
  dispose(): void {
    this.#remove = undefined;
  }

  show(lines: Line[]): void {
    this.#picture.set(lines);
    this.#screen?.tui.requestRender();
  }

  render(width: number): string[] {
    // Pi draws overlays last, so this would hide the dialog that has taken the keyboard.
    if (!this.#screen || (this.#place === "full" && !this.focused)) return [];
    const rows = this.#picture.render(width, this.#screen.theme);
    return this.#place === "live" && this.#around.isAsking() ? rows.slice(0, 1) : rows;
  }

  invalidate(): void {
    this.#picture.invalidate();
  }

  handleInput(data: string): void {
    this.#around.pressed(keyOf(data));
  }

  handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (!wheelDelta || !this.focused) return undefined;
    this.#around.pressed({ wheel: Math.round(wheelDelta) });
    return { handled: true };
  }
}
