// Paints the engine's lines in the user's theme.

import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { truncateToWidth } from "@earendil-works/pi-tui";
import type { Line } from "./wire.ts";

export const textIn = (content: string | (TextContent | ImageContent)[]): string =>
  typeof content === "string" ? content : content.map((part) => (part.type === "text" ? part.text : "")).join("");

export function paint(line: Line, theme: Theme): string {
  return line
    .map(({ text, role, bold, struck }) => theme.style(text, { fg: role, bold, strikethrough: struck }))
    .join("");
}

/** The latest lines of a view. They are clipped, since after a resize they are too wide until the next arrive. */
export class Picture {
  #lines: Line[] = [];
  #painted: { width: number; rows: string[] } | undefined;

  set(lines: Line[]): void {
    this.#lines = lines;
    this.invalidate();
  }

  invalidate(): void {
    this.#painted = undefined;
  }

  render(width: number, theme: Theme): string[] {
    if (this.#painted?.width !== width)
      this.#painted = { width, rows: this.#lines.map((line) => truncateToWidth(paint(line, theme), width, "")) };
    return this.#painted.rows;
  }
}
