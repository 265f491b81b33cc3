// Compiles the bridge into bundle.cjs, which is committed so that building reins needs no npm.
// With --check, fails instead if that file is out of date.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const [{ text }] = buildSync({
  entryPoints: ["extension.ts"],
  bundle: true,
  packages: "external",
  platform: "node",
  target: "node26",
  format: "iife",
  globalName: "extension",
  banner: { js: "// Generated from the TypeScript beside it by `npm run build`.\nmodule.exports = (require) => {" },
  footer: { js: "return extension.default;\n};" },
  write: false,
}).outputFiles;

if (!process.argv.includes("--check")) writeFileSync("bundle.cjs", text);
else if (readFileSync("bundle.cjs", "utf8") !== text) throw new Error("bundle.cjs is out of date: run `npm run build`");
