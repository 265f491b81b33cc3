// What Pi loads. Pi compiles an extension with Babel on first use, at a cost in time and memory that grows with its
// size. So this file only hands Pi's modules to the rest, which `npm run build` has compiled already.

import { createRequire } from "node:module";
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";

const load = createRequire(__filename);
const piModules: Record<string, unknown> = {
  "@earendil-works/pi-ai": ai,
  "@earendil-works/pi-coding-agent": agent,
  "@earendil-works/pi-tui": tui,
};

// A reload may follow an upgrade.
delete load.cache[load.resolve("./bundle.cjs")];

export default load("./bundle.cjs")((name: string) => piModules[name] ?? load(name)) as agent.ExtensionFactory;
