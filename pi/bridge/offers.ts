// Registers the tools and commands that the engine lists in its handshake.

import { randomUUID } from "node:crypto";
import type { BuildSystemPromptOptions, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteProvider, KeyId } from "@earendil-works/pi-tui";
import type { Engine } from "./engine.ts";
import { reasonOf } from "./link.ts";
import { awaitQuiet, exitWith } from "./main-events.ts";
import type { MainSession } from "./main-session.ts";
import type { CommandSpec, Hello, JsonValue, ToolSpec } from "./wire.ts";

/** Told when one of our commands is typed. */
type Commanded = (prompt: BuildSystemPromptOptions) => void;

const registered = new WeakSet<ExtensionAPI>();

export function registerOffers(
  pi: ExtensionAPI,
  { ui }: ExtensionContext,
  engine: Engine,
  main: MainSession,
  hello: Hello,
  commanded: Commanded,
): void {
  // A restarted engine offers the same again.
  if (registered.has(pi)) return;
  registered.add(pi);
  for (const tool of hello.tools) registerTool(pi, engine, main, tool);
  main.addTools([]);
  for (const command of hello.commands) registerCommand(pi, engine, main, command, commanded);
  ui.addAutocompleteProvider((usual) => argumentsFirst(usual, hello.commands));
}

/** After a command's name, Pi's Tab offers only files. */
function argumentsFirst(usual: AutocompleteProvider, commands: CommandSpec[]): AutocompleteProvider {
  return {
    triggerCharacters: usual.triggerCharacters,
    applyCompletion: usual.applyCompletion.bind(usual),
    shouldTriggerFileCompletion: (lines, row, column) =>
      isOurs(lines[row], commands) || (usual.shouldTriggerFileCompletion?.(lines, row, column) ?? true),
    async getSuggestions(lines, row, column, options) {
      const ours =
        options.force &&
        isOurs(lines[row], commands) &&
        (await usual.getSuggestions(lines, row, column, { ...options, force: false }));
      return ours || usual.getSuggestions(lines, row, column, options);
    },
  };
}

const isOurs = (line: string | undefined, commands: CommandSpec[]): boolean =>
  commands.some(({ name }) => line?.startsWith(`/${name} `));

function registerTool(
  pi: ExtensionAPI,
  engine: Engine,
  main: MainSession,
  { name, description, parameters, deferred, sequential }: ToolSpec,
): void {
  main.lender.keep(name);
  pi.registerTool({
    name,
    label: name,
    description,
    parameters: parameters as object,
    defaultActive: !deferred,
    executionMode: sequential ? "sequential" : "parallel",
    async execute(id, input, signal, onUpdate, ctx) {
      main.lender.called(id, ctx);
      // A new engine knows the call by this, and carries it on from the store.
      const key = randomUUID();
      main.progress.set(key, onUpdate);
      try {
        const output = await engine.callAcrossRestarts(
          { op: "run_tool", key, call: { id, tool: name, input: input as JsonValue } },
          signal,
        );
        return {
          content: [{ type: "text", text: output.text }],
          details: undefined,
          isError: output.is_error,
          terminate: output.ends_run,
        };
      } finally {
        main.progress.delete(key);
      }
    },
  });
}

function registerCommand(
  pi: ExtensionAPI,
  engine: Engine,
  main: MainSession,
  spec: CommandSpec,
  commanded: Commanded,
): void {
  const { name, description, shortcut } = spec;
  if (shortcut) {
    const handler = (): void =>
      void engine
        .call({ op: "run_command", name, arguments: "" })
        .catch((error) => main.notify("error", reasonOf(error)));
    pi.registerShortcut(shortcut as KeyId, { description, handler });
  }
  pi.registerCommand(name, {
    description,
    async getArgumentCompletions(typed) {
      const offers = await engine.callIfUp({ op: "complete", name, typed }).catch(() => []);
      return offers.map((value) => ({ value, label: value }));
    },
    async handler(args, ctx) {
      commanded(ctx.getSystemPromptOptions());
      try {
        await engine.call({ op: "run_command", name, arguments: args });
        // With no UI, Pi exits as soon as this returns.
        if (!ctx.hasUI) await awaitQuiet(engine).then(() => ctx.waitForIdle());
      } catch (error) {
        main.notify("error", reasonOf(error));
        if (!ctx.hasUI) exitWith(1);
      }
    },
  });
}
