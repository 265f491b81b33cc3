// The open workers, and what they share with the main session.

import { setFlagsFromString } from "node:v8";
import {
  type BuildSystemPromptOptions,
  DefaultResourceLoader,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import type { Lender } from "./lending.ts";
import type { Link } from "./link.ts";
import { addResources } from "./resources.ts";
import type { AgentId, History } from "./wire.ts";
import { type Open, type Surroundings, Worker } from "./worker.ts";

export class Workers {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #lender: Lender;
  readonly #open = new Map<AgentId, Worker>();
  #inherited: { prompt: BuildSystemPromptOptions; ofRun: boolean } | undefined;
  #surroundings: Promise<Surroundings> | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, lender: Lender) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#lender = lender;
  }

  /** Workers get the main session's skills and instruction files, with no second scan. A run's include the engine's. */
  inherit(prompt: BuildSystemPromptOptions, ofRun: boolean): void {
    this.#inherited = { prompt, ofRun };
    this.#surroundings = undefined;
  }

  open(order: Open, link: Link): Promise<History> {
    // A worker never has a tool that Pi was started without.
    const registered = new Set(this.#pi.getAllTools().map(({ name }) => name));
    order.spec.tools = order.spec.tools.filter((name) => registered.has(name));
    if (!order.lent) order.spec.offered = order.spec.offered.filter(({ name }) => registered.has(name));
    const worker = new Worker();
    if (this.#open.size === 0) keepHeapSmall(true);
    this.#open.set(order.agent, worker);
    const surroundings = (this.#surroundings ??= this.#gatherSurroundings(link));
    const opened = this.#turn.then(async () => {
      const own = order.lent && { prompt: await discover(order.cwd, false) };
      return worker.open(order, link, { ...(await surroundings), ...own });
    });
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
      keepHeapSmall(false);
    }
    return (await worker?.close()) ?? "";
  }

  async closeAll(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((agent) => this.close(agent)));
  }

  async #gatherSurroundings(link: Link): Promise<Surroundings> {
    const { retry, shellCommandPrefix, ...unchanged } = this.#pi.getSettings();
    const settings = SettingsManager.inMemory({
      ...unchanged,
      // The engine owns retries, and a worker is never idle for long enough to need its cache warmed.
      retry: { ...retry, enabled: false },
      cacheWarming: "off",
      // With a trap set, bash does not exec its last command: a shell with the worker's mark leads the group to the end.
      shellCommandPrefix: ["trap : EXIT", shellCommandPrefix ?? []].flat().join("\n"),
    });
    const inherited = this.#inherited;
    const prompt = { ...(inherited?.prompt ?? (await discover(this.#ctx.cwd, this.#ctx.isProjectTrusted()))) };
    if (!inherited?.ofRun) await addResources(link, prompt);
    return { ctx: this.#ctx, settings, prompt, lender: this.#lender };
  }
}

/** For workers that start before the main session has had a turn or a command, as in a headless swarm. */
async function discover(cwd: string, projectTrusted: boolean): Promise<BuildSystemPromptOptions> {
  const agentDir = getAgentDir();
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted });
  const loader = new DefaultResourceLoader({
    cwd,
    agentDir,
    settingsManager,
    noExtensions: true,
    noThemes: true,
    noPromptTemplates: true,
  });
  await loader.reload();
  return {
    cwd,
    skills: loader.getSkills().skills,
    contextFiles: loader.getAgentsFiles().agentsFiles,
    customPrompt: loader.getSystemPrompt(),
    appendSystemPrompt: loader.getAppendSystemPrompt().join("\n\n"),
  };
}

/**
 * Left alone, V8 grows its young generation by over 100 MiB under a swarm, and lets finished workers pile up in the
 * old one. The flags are process-wide, so their defaults are put back afterwards.
 */
function keepHeapSmall(small: boolean): void {
  if (process.versions.bun) return;
  setFlagsFromString(`--semi-space-growth-factor=${small ? 1 : 2}`);
  setFlagsFromString(`--incremental-marking-hard-trigger=${small ? 20 : 0}`);
}
