// The reins extension for Pi. It forwards events to the engine and carries out its orders; it decides nothing.

import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import { Cards } from "./cards.ts";
import { Dialogs, showDocuments } from "./dialogs.ts";
import { EditorFrame } from "./editor.ts";
import { Engine, processState } from "./engine.ts";
import { reasonOf } from "./link.ts";
import { forwardEvents } from "./main-events.ts";
import { gateMainSession } from "./main-gate.ts";
import { MainSession } from "./main-session.ts";
import { registerOffers } from "./offers.ts";
import { carryOut } from "./orders.ts";
import { flags, offerSkills } from "./resources.ts";
import { Surfaces } from "./surfaces.ts";
import { Wakes } from "./wakes.ts";
import type { PiTrust } from "./wire.ts";
import { Workers } from "./workers.ts";

export default function reins(pi: ExtensionAPI): void {
  const cards = new Cards(pi);
  showDocuments(pi);
  // No process starts here: Pi also loads extensions when it will open no session.
  pi.on("session_start", async (event, ctx) => {
    const session = ctx.sessionManager.getSessionId();
    // The bridge may be both installed and named on the command line. The first copy serves the session.
    if (processState.served.has(session)) return;
    processState.served.add(session);
    pi.on("session_shutdown", () => void processState.served.delete(session));
    await serve(pi, ctx, cards, event.reason === "reload");
  });
}

async function serve(pi: ExtensionAPI, ctx: ExtensionContext, cards: Cards, reloaded: boolean): Promise<void> {
  const main = new MainSession(pi, ctx);
  const workers = new Workers(pi, ctx, main.lender);
  const [wakes, dialogs] = [new Wakes(pi, ctx, main), new Dialogs(pi, ctx)];
  const [surfaces, editor] = [new Surfaces(pi, ctx), new EditorFrame(pi, ctx)];
  const trust = trustOf(ctx);
  const engine = new Engine(reloaded ? "restarted" : "opened", {
    session: () => ({
      pi_version: VERSION,
      session: ctx.sessionManager.getSessionId(),
      cwd: ctx.cwd,
      agent_dir: getAgentDir(),
      session_file: ctx.sessionManager.getSessionFile() ?? null,
      is_new: !ctx.sessionManager.getBranch().some(({ type }) => type === "message"),
      title: pi.getSessionName() ?? "",
      parent_file: ctx.sessionManager.getHeader()?.parentSession ?? null,
      has_ui: ctx.hasUI,
      viewport: surfaces.viewport(),
      trust,
      main: main.state,
      pointers: main.pointers(),
    }),
    obey: (order, link, signal) => carryOut(order, { main, wakes, dialogs, surfaces, editor, workers, link, signal }),
    started: (hello) => {
      cards.connect(engine, hello, ctx);
      registerOffers(pi, ctx, engine, main, hello, (prompt) => {
        wakes.userSpoke(false);
        workers.inherit(prompt, false);
      });
    },
    lost: () => {
      surfaces.eraseAll();
      return workers.closeAll();
    },
  });
  forwardEvents(pi, engine, main, wakes, workers);
  offerSkills(pi, engine);
  gateMainSession(pi, engine, main);
  const askToLeave = async (): Promise<{ cancel: boolean }> => ({
    cancel: !(await engine.call({ op: "may_leave" }).catch(() => true)),
  });
  pi.on("session_before_switch", askToLeave);
  pi.on("session_before_fork", askToLeave);
  let hungUp = false;
  const noteHangup = (): void => void (hungUp = true);
  // Pi handles the signal, and closes the session. This only tells that apart from quitting.
  process.prependListener("SIGHUP", noteHangup);
  pi.on("session_shutdown", ({ reason }) => {
    process.off("SIGHUP", noteHangup);
    return engine.stop(hungUp ? "hangup" : reason === "quit" || reason === "reload" ? reason : "switch");
  });
  await engine.link().catch((error: unknown) => main.notify("error", reasonOf(error)));
}

function trustOf(ctx: ExtensionContext): PiTrust {
  // As it was when Pi made up its mind: a protected file that appears later was never asked about.
  const hadProtectedFiles = (processState.hadProtectedFiles[ctx.cwd] ??= hasTrustRequiringProjectResources(ctx.cwd));
  return {
    flag: ctx.isProjectTrusted(),
    has_protected_files: hadProtectedFiles,
    approve_given: flags.projectTrustOverride === true,
  };
}
