// A Pi extension for tests/e2e/screen/renders.rs. It paints the gallery with the bridge's own code, in Pi's own themes.

import { readFileSync, renameSync, writeFileSync } from "node:fs";
import type { ExtensionAPI, KeybindingsManager, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { getKeybindings, type TUI, visibleWidth } from "@earendil-works/pi-tui";
import { FramedEditor } from "../editor.ts";
import { paint } from "../paint.ts";
import type { Line } from "../wire.ts";

interface Frame<Row> {
  name: string;
  columns: number;
  rows: number;
  lines: Row[];
}

type Indicator = Parameters<FramedEditor["setWorkingStatusIndicator"]>[0];

const DRAFTS = ["", "日本語 cafe\u0301 👨‍👩‍👧 ".repeat(12), "line\n".repeat(60)];

function* editors(theme: Theme, columns: number, rows: number): Generator<Frame<string>> {
  const tui = { terminal: { rows }, requestRender() {} } as unknown as TUI;
  const borderColor = (text: string): string => theme.fg("thinkingHigh", text);
  const indicator = { renderInBorder: () => `${theme.fg("accent", "🌑")} ${theme.fg("muted", "Running tools")}` };
  for (const style of ["boxed", "compact"] as const) {
    for (const [at, draft] of DRAFTS.entries()) {
      for (const isBusy of [false, true]) {
        const badge: Line = isBusy ? [{ text: "plan", role: "accent", bold: true }] : [];
        const look = { style, badge, spinner: [], tick_ms: 250, shows_model: isBusy, timed_renders: 0 };
        const dress = { look, theme, model: "a-model-with-a-long-name-模型", renderMs: [] };
        const editorTheme = { borderColor } as ConstructorParameters<typeof FramedEditor>[1];
        const editor = new FramedEditor(tui, editorTheme, getKeybindings() as KeybindingsManager, () => dress);
        editor.focused = true;
        editor.setText(draft);
        editor.setWorkingStatusIndicator(isBusy ? (indicator as unknown as Indicator) : undefined);
        yield { name: `${style} editor, draft ${at}, busy ${isBusy}`, columns, rows, lines: editor.render(columns) };
      }
    }
  }
}

export default function painter(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, { ui }) => {
    const gallery: Frame<Line>[] = JSON.parse(readFileSync("gallery.json", "utf8"));
    const sizes = gallery.filter(({ name }) => name === "footer");
    const themes = ["dark", "light"].map((name) => {
      const theme = ui.getTheme(name)!;
      const roles = Object.keys(theme.colors).filter((token) => !token.endsWith("Bg")) as ThemeColor[];
      const frames = [
        ...gallery.map((frame) => ({ ...frame, lines: frame.lines.map((line) => paint(line, theme)) })),
        ...sizes.flatMap(({ columns, rows }) => [...editors(theme, columns, rows)]),
      ];
      return {
        name,
        palette: roles.map((role) => theme.getFgAnsi(role)),
        frames: frames.map((frame) => ({ ...frame, widest: Math.max(0, ...frame.lines.map(visibleWidth)) })),
      };
    });
    writeFileSync("painting", JSON.stringify(themes));
    renameSync("painting", "painted.json");
  });
}
