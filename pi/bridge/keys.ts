// Names the user's keys as the engine knows them.

import { keyText } from "@earendil-works/pi-coding-agent";
import { decodePrintableKey, getKeybindings, matchesKey } from "@earendil-works/pi-tui";
import type { Key, KeyNames } from "./wire.ts";

const BOUND = [
  ["up", "tui.select.up"],
  ["down", "tui.select.down"],
  ["page_up", "tui.select.pageUp"],
  ["page_down", "tui.select.pageDown"],
  ["confirm", "tui.select.confirm"],
  ["cancel", "tui.select.cancel"],
] as const;
const FIXED = ["home", "end", "tab"] as const;

export function keyOf(data: string): Key {
  const char = decodePrintableKey(data) ?? data;
  return (
    BOUND.find(([, binding]) => getKeybindings().matches(data, binding))?.[0] ??
    FIXED.find((key) => matchesKey(data, key)) ??
    (/^\P{C}$/u.test(char) ? { char } : "other")
  );
}

export function keyNames(): KeyNames {
  const bindings = [...BOUND, ["expand", "app.tools.expand"] as const];
  return Object.fromEntries(bindings.map(([name, binding]) => [name, keyText(binding)])) as KeyNames;
}
