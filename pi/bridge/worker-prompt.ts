// What a worker's system prompt is built from.

import {
  type AgentSession,
  type BuildSystemPromptOptions,
  createExtensionRuntime,
  formatSkillsForPrompt,
  type ResourceLoader,
} from "@earendil-works/pi-coding-agent";
import type { WorkerSpec } from "./wire.ts";

const VARIABLE = /\$\{(base_prompt|agents_md|skills)\}/g;

export class WorkerPrompt {
  readonly #spec: WorkerSpec;
  #parts: Omit<BuildSystemPromptOptions, "cwd">;

  constructor(spec: WorkerSpec, inherited: BuildSystemPromptOptions) {
    this.#spec = spec;
    const skills = inherited.skills?.filter(({ name }) => spec.skills?.includes(name) ?? true);
    this.#parts = spec.bare ? {} : { ...inherited, skills };
  }

  /** The part of a resource loader that a session uses. */
  loader(): ResourceLoader {
    // Disposing of a session invalidates its extension runtime, so that cannot be shared.
    const extensions = { extensions: [], errors: [], runtime: createExtensionRuntime() };
    const loader: Partial<ResourceLoader> = {
      getExtensions: () => extensions,
      getSkills: () => ({ skills: this.#parts.skills ?? [], diagnostics: [] }),
      getPrompts: () => ({ prompts: [], diagnostics: [] }),
      getAgentsFiles: () => ({ agentsFiles: this.#parts.contextFiles ?? [] }),
      getSystemPrompt: () => this.#parts.customPrompt,
      getAppendSystemPrompt: () => [this.#parts.appendSystemPrompt ?? "", this.#spec.instructions].filter(Boolean),
    };
    return loader as ResourceLoader;
  }

  /** Puts the type's own prompt, if it has one, in place of the one that `session` was made with. */
  customise(session: AgentSession): void {
    const template = this.#spec.system_prompt;
    if (template === null) return;
    const { contextFiles = [], skills = [] } = this.#parts;
    const values: Record<string, () => string> = {
      base_prompt: () => session.systemPrompt,
      agents_md: () => contextFiles.map(({ content }) => content).join("\n\n"),
      skills: () => formatSkillsForPrompt(skills).trim(),
    };
    const used = new Set([...template.matchAll(VARIABLE)].map(([, name]) => name));
    // Pi appends whatever the template has not placed itself.
    const unless = <T>(name: string, part: T[]): T[] => (used.has(name) || used.has("base_prompt") ? [] : part);
    const customPrompt = template.replace(VARIABLE, (whole, name: string) => values[name]?.() ?? whole);
    this.#parts = { customPrompt, contextFiles: unless("agents_md", contextFiles), skills: unless("skills", skills) };
    if (used.has("base_prompt")) this.#spec.instructions = "";
    // Setting the tools is what makes Pi read the loader again.
    session.setActiveToolsByName(session.getActiveToolNames());
  }
}
