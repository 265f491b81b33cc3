// Keeps an engine behind the link: starts it or connects to it, and starts it again when it is lost.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join, resolve as resolvePath } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { type Answer, type Call, Link, Lost, type Note, type Obey, reasonOf } from "./link.ts";
import type { Exit, Hello, Start, StartReason } from "./wire.ts";

interface Manifest {
  engine: string | null;
  build: string;
  maxFrameBytes: number;
}

interface Hooks {
  session(): Omit<Start, "bridge" | "reason">;
  obey: Obey;
  started(hello: Hello): void;
  /** Must stop whatever acted on the lost engine's behalf. */
  lost(): Promise<void>;
}

interface Connection {
  link: Link;
  /** Resolves once that engine has let go of the session. */
  hangUp(force: boolean): Promise<void>;
}

const EXIT_LIMIT_MS = 10_000;
const UNASKED_RESTARTS = 3;
const STEADY_AFTER_MS = 60_000;
const manifest: Manifest = JSON.parse(readFileSync(join(__dirname, "reins.json"), "utf8"));
// The npm package has the program beside this file.
manifest.engine &&= resolvePath(__dirname, manifest.engine);

interface ProcessState {
  socket: string | undefined;
  served: Set<string>;
  hadProtectedFiles: Record<string, boolean>;
  /** What the latest engine draws in the transcript. */
  tools?: string[];
  topics?: string[];
}

/** Outlives reloads, and is shared by every copy of the bridge in the process. */
export const processState = ((globalThis as Record<symbol, ProcessState>)[Symbol.for("reins")] ??= {
  socket: process.env.REINS_SOCKET,
  served: new Set(),
  hadProtectedFiles: {},
});
// A Pi that some tool starts must not take our socket for its own.
delete process.env.REINS_SOCKET;

export class Engine {
  readonly #hooks: Hooks;
  #reason: StartReason;
  #link: Promise<Link> | undefined;
  #released: Promise<unknown> = Promise.resolve();
  #stopping = false;
  #shutDown = false;
  #quickLosses = 0;
  #transcripts: string | undefined;

  constructor(reason: StartReason, hooks: Hooks) {
    this.#reason = reason;
    this.#hooks = hooks;
  }

  /** Fails while no engine can be started, which keeps the gate shut. */
  link(): Promise<Link> {
    if (this.#stopping && !this.#link) return Promise.reject(new Error("the session is closing"));
    return (this.#link ??= this.#start());
  }

  async call<C extends Call>(call: C, signal?: AbortSignal): Promise<Answer<C>> {
    return (await this.link()).call(call, signal);
  }

  /** For calls that are not worth starting an engine for. */
  async callIfUp<C extends Call>(call: C): Promise<Answer<C>> {
    if (!this.#link) throw new Lost("no engine runs");
    return this.call(call);
  }

  /** For calls that are safe to make twice. */
  callAcrossRestarts<C extends Call>(call: C, signal?: AbortSignal): Promise<Answer<C>> {
    return this.acrossRestarts((link) => link.call(call, signal));
  }

  /** Tries again with the next engine if this one is lost, even while it starts. */
  async acrossRestarts<T>(use: (link: Link) => Promise<T>, restarts = UNASKED_RESTARTS): Promise<T> {
    try {
      return await use(await this.link());
    } catch (error) {
      if (error instanceof Lost && restarts > 0) return this.acrossRestarts(use, restarts - 1);
      throw error;
    }
  }

  /** Keeps its place among calls. It is dropped while there is no engine, which learns how things stand as it starts. */
  note(note: Note): void {
    this.#link?.then((link) => link.note(note)).catch(() => {});
  }

  async stop(exit: Exit): Promise<void> {
    this.#stopping = true;
    const link = await this.#link?.catch(() => undefined);
    await link?.call({ op: "shut_down", exit }, AbortSignal.abort()).then(
      () => (this.#shutDown = true),
      () => {},
    );
    link?.close("the session is closing");
    await link?.closed;
    await this.#released;
  }

  async #start(): Promise<Link> {
    await this.#released;
    const { link, hangUp } = processState.socket ? this.#connect(processState.socket) : this.#spawn();
    const startedAt = performance.now();
    let hello: Hello;
    void link.closed.then(() => {
      this.#link = undefined;
      // An engine that is lost while it recovers has work waiting for the next.
      const restarts = this.#reason === "restarted" && this.#mayRestart(performance.now() - startedAt);
      this.#released = Promise.all([hangUp(!this.#stopping), this.#hooks.lost()]).then(() => {
        // No engine will come to end what the workers left running.
        if (this.#transcripts && !restarts && !this.#shutDown) endWorkers(this.#transcripts);
      });
      if (restarts) this.link().catch(() => {});
    });
    try {
      hello = await link.call({ op: "start", ...this.#hooks.session(), bridge: manifest.build, reason: this.#reason });
    } catch (error) {
      link.close("it did not start");
      const remedy = error instanceof Lost ? "\n help: run `reins install` again, or `reins uninstall`" : "";
      const Fault = error instanceof Lost && this.#reason === "restarted" ? Lost : Error;
      throw new Fault(`reins did not start, so no request or tool call is allowed: ${reasonOf(error)}${remedy}`, {
        cause: error,
      });
    }
    this.#reason = "restarted";
    this.#transcripts = hello.transcripts;
    this.#hooks.started(hello);
    return link;
  }

  #mayRestart(livedMs: number): boolean {
    this.#quickLosses = livedMs < STEADY_AFTER_MS ? this.#quickLosses + 1 : 1;
    return !processState.socket && !this.#stopping && this.#quickLosses <= UNASKED_RESTARTS;
  }

  #connect(path: string): Connection {
    const socket = connect(path);
    return {
      link: new Link(socket, socket, manifest.maxFrameBytes, this.#hooks.obey),
      hangUp: async () => void socket.destroy(),
    };
  }

  #spawn(): Connection {
    // Detached, so that it outlives a signal to Pi's group for long enough to end the workers' processes.
    const child = spawn(manifest.engine ?? "reins", ["engine", getAgentDir()], {
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const link = new Link(child.stdout, child.stdin, manifest.maxFrameBytes, this.#hooks.obey);
    child.on("error", (error) => link.close(`cannot run the reins engine: ${error.message}`));
    const exited = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
    const hangUp = async (force: boolean): Promise<void> => {
      const overdue = setTimeout(() => child.kill("SIGKILL"), force ? 0 : EXIT_LIMIT_MS);
      child.stdin.end();
      await exited;
      clearTimeout(overdue);
    };
    return { link, hangUp };
  }
}

function endWorkers(transcripts: string): void {
  if (!manifest.engine) return;
  spawn(manifest.engine, ["end-workers", transcripts], { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
