// The open workers, and what they share with the main session.

import { setFlagsFromString } from "node:v8";
import {
  type BuildSystemPromptOptions,
  DefaultResourceLoader,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  type ResourceLoader,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import type { AgentId, History } from "./wire.ts";
import { type Open, resourcesOf, type Surroundings, Worker } from "./worker.ts";

export class Workers {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #open = new Map<AgentId, Worker>();
  #prompt: BuildSystemPromptOptions | undefined;
  #surroundings: Promise<Surroundings> | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
    pi.on("before_agent_start", (event) => this.inherit(event.systemPromptOptions));
  }

  /** Workers get the skills and instruction files that the main session has, with no second scan. */
  inherit(prompt: BuildSystemPromptOptions): void {
    this.#prompt = prompt;
  }

  open(order: Open, link: Link): Promise<History> {
    const worker = new Worker();
    if (this.#open.size === 0) keepYoungHeapSmall(true);
    this.#open.set(order.agent, worker);
    const surroundings = (this.#surroundings ??= this.#gatherSurroundings());
    const opened = this.#turn.then(async () => worker.open(order, link, await surroundings));
    // One at a time, with a turn of the event loop between, so that a large swarm never freezes the editor.
    this.#turn = opened.catch(() => {}).then(() => new Promise((resolve) => setImmediate(resolve)));
    return opened;
  }

  get(agent: AgentId): Worker {
    const worker = this.#open.get(agent);
    if (!worker) throw new Error(`${agent} is not running`);
    return worker;
  }

  async close(agent: AgentId): Promise<string> {
    const worker = this.#open.get(agent);
    if (this.#open.delete(agent) && this.#open.size === 0) {
      this.#surroundings = undefined;
      keepYoungHeapSmall(false);
    }
    return (await worker?.close()) ?? "";
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((agent) => this.close(agent)));
  }

  async #gatherSurroundings(): Promise<Surroundings> {
    const ctx = this.#ctx;
    const inherited = this.#pi.getSettings();
    // The engine owns retries, and a worker is never idle for long enough to need its cache warmed.
    const settings = SettingsManager.inMemory({
      ...inherited,
      retry: { ...inherited.retry, enabled: false },
      cacheWarming: "off",
      // With a trap set, bash does not exec its last command: a shell that carries the worker's mark leads the group to the end.
      shellCommandPrefix: ["trap : EXIT", inherited.shellCommandPrefix ?? []].flat().join("\n"),
    });
    return { ctx, settings, resources: this.#prompt ? resourcesOf(this.#prompt) : await discoverResources(ctx) };
  }
}

/** For workers that start before the main session has had a turn or a command, as in a headless swarm. */
async function discoverResources(ctx: ExtensionContext): Promise<ResourceLoader> {
  const [cwd, agentDir] = [ctx.cwd, getAgentDir()];
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: ctx.isProjectTrusted() });
  const loader = new DefaultResourceLoader({
    cwd,
    agentDir,
    settingsManager,
    noExtensions: true,
    noThemes: true,
    noPromptTemplates: true,
  });
  await loader.reload();
  return loader;
}

/** Under a swarm V8 grows its young generation by over 100 MiB, for no gain in speed. The flag is process-wide. */
function keepYoungHeapSmall(small: boolean): void {
  if (!process.versions.bun) setFlagsFromString(`--semi-space-growth-factor=${small ? 1 : 2}`);
}
