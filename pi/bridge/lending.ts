// Lends the main session's extension and MCP tools to workers.

import type { ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";

const BUILT_IN = new Set(["read", "grep", "find", "ls", "bash", "powershell", "edit", "write"]);

export class Lender {
  /** Only a tool's context can run other tools. It goes on working after its own call has returned. */
  #ctx: ExtensionToolContext | undefined;
  readonly #ourCalls = new Set<string>();
  readonly #ourTools = new Set<string>();

  /** One of our own tools has been called. */
  called(id: string, ctx: ExtensionToolContext): void {
    this.#ctx = ctx;
    this.#ourCalls.add(id);
  }

  keep(name: string): void {
    this.#ourTools.add(name);
  }

  /** Whether a call in the main session is a worker's, which has passed the gate as that already. */
  isLoan(parentToolCallId: string | undefined): boolean {
    return parentToolCallId !== undefined && this.#ourCalls.has(parentToolCallId);
  }

  /** Tools that reach other tools stay home: through them a worker would get past its list. */
  names(): string[] {
    const tools = (this.#ctx?.tools ?? []).map(({ name }) => name);
    return tools.filter(
      (name) => !BUILT_IN.has(name) && !this.#ourTools.has(name) && name !== "codemode" && name !== "tool_search",
    );
  }

  lend(wanted: string[]): ToolDefinition[] {
    const ctx = this.#ctx;
    return wanted
      .filter((name) => !BUILT_IN.has(name))
      .map((name) => {
        const tool = this.names().includes(name) ? ctx?.tools.find((lendable) => lendable.name === name) : undefined;
        if (!ctx || !tool)
          throw new Error(`the main session cannot lend ${name} just now\n help: have the model resume this agent`);
        return {
          name,
          label: tool.label,
          description: tool.description,
          parameters: tool.parameters,
          async execute(_id, input, signal) {
            const { result, isError } = await ctx.executeTool(name, input, { signal });
            return { ...result, isError };
          },
        };
      });
  }
}
