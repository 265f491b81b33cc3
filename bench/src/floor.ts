// The floor: Pi's own sessions in one process, with transcripts on disk and no gate, limiter or report.

import * as sdk from "@earendil-works/pi-coding-agent";

export default async function floor(pi: sdk.ExtensionAPI): Promise<void> {
  const [cwd, agentDir] = [process.cwd(), sdk.getAgentDir()];
  const settingsManager = sdk.SettingsManager.create(cwd, agentDir);
  const discovered = new sdk.DefaultResourceLoader({ cwd, agentDir, settingsManager, noExtensions: true, noThemes: true });
  const [modelRuntime] = await Promise.all([sdk.ModelRuntime.create(), discovered.reload()]);

  pi.registerCommand("swarm", {
    async handler(order, { model }) {
      const { template, items }: { template: string; items: string[] } = JSON.parse(order);
      const workers = items.map(async (item) => {
        // Disposing of a session invalidates its extension runtime, so that cannot be shared.
        const own = { extensions: [], errors: [], runtime: sdk.createExtensionRuntime() };
        const { session } = await sdk.createAgentSession({
          cwd,
          model,
          modelRuntime,
          settingsManager,
          sessionManager: sdk.SessionManager.create(cwd),
          resourceLoader: Object.create(discovered, { getExtensions: { value: () => own } }),
        });
        await session.prompt(template.replace("{{item}}", item)).finally(() => session.dispose());
      });
      await Promise.all(workers);
    },
  });
}
