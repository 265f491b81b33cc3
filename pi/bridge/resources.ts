// Adds the engine's skills and instruction files to those that Pi found.

import { dirname } from "node:path";
import {
  type AutocompleteProviderFactory,
  type BuildSystemPromptOptions,
  createSyntheticSourceInfo,
  type ExtensionAPI,
  parseArgs,
} from "@earendil-works/pi-coding-agent";
import type { Engine } from "./engine.ts";
import type { Link } from "./link.ts";
import type { Known, Skill } from "./wire.ts";

type Completer = ReturnType<AutocompleteProviderFactory>;

const PREFIX = "skill:";
export const flags = parseArgs(process.argv.slice(2));

const known = (skills: Known["skills"], files: string[] | null): Known => ({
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
  for (const path of added.dropped_skills) byFile.delete(path);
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

export function offerSkills(pi: ExtensionAPI, engine: Engine): void {
  const loaded = (): Known => {
    const commands = pi.getCommands().filter(({ source }) => source === "skill");
    return known(
      commands.map(({ name, sourceInfo }) => [name.slice(PREFIX.length), sourceInfo.path]),
      null,
    );
  };
  pi.on("resources_discover", async (_event, ctx) => {
    if (pi.getSettings().enableSkillCommands !== false) {
      ctx.ui.addAutocompleteProvider((inner) =>
        completingSkills(inner, async () => (await engine.call({ op: "resources", known: loaded() })).skills),
      );
    }
    return { skillPaths: await engine.call({ op: "skill_files", known: loaded() }).catch(() => []) };
  });
}

/** Pi completes only the skills that it has loaded itself. */
function completingSkills(inner: Completer, more: () => Promise<Skill[]>): Completer {
  return {
    ...(inner.triggerCharacters && { triggerCharacters: inner.triggerCharacters }),
    applyCompletion: (...all) => inner.applyCompletion(...all),
    shouldTriggerFileCompletion: (...all) => inner.shouldTriggerFileCompletion?.(...all) ?? true,
    async getSuggestions(lines, line, column, options) {
      const found = await inner.getSuggestions(lines, line, column, options);
      const prefix = lines[line]?.slice(0, column).trimStart() ?? "";
      if (options.force || !prefix.startsWith(`/${PREFIX}`) || /\s/.test(prefix)) return found;
      const typed = prefix.slice(PREFIX.length + 1).toLowerCase();
      const items = new Map(found?.items.map((item) => [item.value, item]));
      for (const { name, description } of await more().catch(() => [])) {
        const value = PREFIX + name;
        if (name.toLowerCase().includes(typed)) items.set(value, { value, label: value, description });
      }
      // Enter takes the first item, which must not be a longer name than the one typed in full.
      const isLoose = ({ value }: { value: string }): number => Number(value.toLowerCase() !== PREFIX + typed);
      return items.size > 0 ? { prefix, items: [...items.values()].toSorted((a, b) => isLoose(a) - isLoose(b)) } : null;
    },
  };
}
