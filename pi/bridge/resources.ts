// Adds the engine's skills and instruction files to those that Pi found.

import { dirname } from "node:path";
import {
  type BuildSystemPromptOptions,
  createSyntheticSourceInfo,
  type ExtensionAPI,
  parseArgs,
} from "@earendil-works/pi-coding-agent";
import type { Engine } from "./engine.ts";
import type { Link } from "./link.ts";
import type { Known } from "./wire.ts";

const flags = parseArgs(process.argv.slice(2));

const known = (skills: Known["skills"], files: string[]): Known => ({
  skills,
  instruction_files: flags.noContextFiles ? null : files,
  skills_enabled: !flags.noSkills,
});

/** Changes `prompt` in place. */
export async function addResources(engine: Pick<Link, "call">, prompt: BuildSystemPromptOptions): Promise<void> {
  const [skills, files] = [prompt.skills ?? [], prompt.contextFiles ?? []];
  const added = await engine.call({
    op: "resources",
    known: known(
      skills.map(({ name, filePath }) => [name, filePath]),
      files.map(({ path }) => path),
    ),
  });
  const byFile = new Map(skills.map((skill) => [skill.filePath, skill]));
  for (const { name, description, path, hidden } of added.skills) {
    const sourceInfo = byFile.get(path)?.sourceInfo ?? createSyntheticSourceInfo(path, { source: "reins" });
    byFile.set(path, {
      name,
      description,
      filePath: path,
      baseDir: dirname(path),
      sourceInfo,
      disableModelInvocation: hidden,
    });
  }
  prompt.skills = [...byFile.values()];
  prompt.contextFiles = [...files, ...added.instruction_files.map(([path, content]) => ({ path, content }))];
}

/** Handing Pi the files gets their skills its commands and completion. */
export function offerSkills(pi: ExtensionAPI, engine: Engine): void {
  pi.on("resources_discover", async () => {
    const commands = pi.getCommands().filter(({ source }) => source === "skill");
    const skills = commands.map(({ name, sourceInfo }): [string, string] => [
      name.replace(/^skill:/, ""),
      sourceInfo.path,
    ]);
    return { skillPaths: await engine.call({ op: "skill_files", known: known(skills, []) }).catch(() => []) };
  });
}
