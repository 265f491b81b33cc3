// Generated from the TypeScript beside it by `npm run build`.
module.exports = (require) => {
"use strict";
var extension = (() => {
  var __defProp = Object.defineProperty;
  var __getOwnPropDesc = Object.getOwnPropertyDescriptor;
  var __getOwnPropNames = Object.getOwnPropertyNames;
  var __hasOwnProp = Object.prototype.hasOwnProperty;
  var __require = /* @__PURE__ */ ((x) => typeof require !== "undefined" ? require : typeof Proxy !== "undefined" ? new Proxy(x, {
    get: (a, b) => (typeof require !== "undefined" ? require : a)[b]
  }) : x)(function(x) {
    if (typeof require !== "undefined") return require.apply(this, arguments);
    throw Error('Dynamic require of "' + x + '" is not supported');
  });
  var __export = (target, all) => {
    for (var name in all)
      __defProp(target, name, { get: all[name], enumerable: true });
  };
  var __copyProps = (to, from, except, desc) => {
    if (from && typeof from === "object" || typeof from === "function") {
      for (let key of __getOwnPropNames(from))
        if (!__hasOwnProp.call(to, key) && key !== except)
          __defProp(to, key, { get: () => from[key], enumerable: !(desc = __getOwnPropDesc(from, key)) || desc.enumerable });
    }
    return to;
  };
  var __toCommonJS = (mod) => __copyProps(__defProp({}, "__esModule", { value: true }), mod);

  // extension.ts
  var extension_exports = {};
  __export(extension_exports, {
    default: () => reins
  });
  var import_pi_coding_agent12 = __require("@earendil-works/pi-coding-agent");

  // cards.ts
  var import_pi_tui2 = __require("@earendil-works/pi-tui");

  // engine.ts
  var import_node_child_process = __require("node:child_process");
  var import_node_fs = __require("node:fs");
  var import_node_net = __require("node:net");
  var import_node_path = __require("node:path");
  var import_pi_coding_agent = __require("@earendil-works/pi-coding-agent");

  // link.ts
  var Lost = class extends Error {
  };
  var reasonOf = (error) => error instanceof Error ? error.message : String(error);
  var SILENT_SECONDS = 10;
  var SILENT_SECONDS_AFTER_ESC = 2;
  var LONE_SURROGATE = /\\ud[89a-f]/;
  var Link = class {
    /** Resolves once the link is unusable. */
    closed;
    #output;
    #maxFrameBytes;
    #obey;
    #pending = /* @__PURE__ */ new Map();
    #orders = /* @__PURE__ */ new Map();
    #markClosed = () => {
    };
    #loss;
    #nextId = 0;
    #outbox = "";
    #silentSeconds = 0;
    #watchdog;
    constructor(input, output, maxFrameBytes, obey) {
      this.#output = output;
      this.#maxFrameBytes = maxFrameBytes;
      this.#obey = obey;
      this.closed = new Promise((resolve) => this.#markClosed = resolve);
      let unfinished = "";
      input.setEncoding("utf8").on("data", (chunk) => {
        this.#silentSeconds = 0;
        const lines = chunk.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        try {
          for (const line of lines) this.#receive(JSON.parse(line));
        } catch (error) {
          this.close(`the reins engine sent nonsense (${reasonOf(error)})`);
        }
      });
      const stopped = () => this.close("the reins engine stopped");
      input.on("close", stopped).on("error", stopped);
      output.on("error", stopped);
    }
    get isClosed() {
      return this.#loss !== void 0;
    }
    /** A number that no call or ticket of this link has had. */
    newId() {
      return this.#nextId++;
    }
    /** Aborting `signal` asks the engine to answer at once. The answer may still be a yes. */
    async call(call, signal) {
      if (this.#loss) throw this.#loss;
      const id = this.newId();
      const cancel = () => this.#send({ cancel: id });
      this.#send({ call: [id, call] });
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
      this.#watchdog ??= setInterval(() => this.#checkPulse(), 1e3).unref();
      try {
        return await new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject, signal }));
      } finally {
        this.#pending.delete(id);
        signal?.removeEventListener("abort", cancel);
      }
    }
    note(note) {
      this.#send({ note });
    }
    close(why) {
      this.#loss ??= new Lost(why);
      for (const pending of this.#pending.values()) pending.reject(this.#loss);
      for (const order of this.#orders.values()) order.abort();
      this.#markClosed();
    }
    #checkPulse() {
      if (this.#pending.size === 0) {
        clearInterval(this.#watchdog);
        this.#watchdog = void 0;
        return;
      }
      const interrupted = [...this.#pending.values()].some(({ signal }) => signal?.aborted);
      if (this.#silentSeconds++ < (interrupted ? SILENT_SECONDS_AFTER_ESC : SILENT_SECONDS)) this.#send({ ping: null });
      else this.close("the reins engine stopped answering");
    }
    #receive(frame) {
      if (this.#loss) return;
      if ("reply" in frame) this.#pending.get(frame.reply[0])?.resolve(frame.reply[1]);
      else if ("fail" in frame) this.#pending.get(frame.fail[0])?.reject(new Error(frame.fail[1]));
      else if ("call" in frame) void this.#carryOut(frame.call[1], frame.call[0]);
      else if ("note" in frame) void this.#carryOut(frame.note, void 0);
      else if ("cancel" in frame) this.#orders.get(frame.cancel)?.abort();
    }
    async #carryOut(order, id) {
      const cancelled = new AbortController();
      if (id !== void 0) this.#orders.set(id, cancelled);
      try {
        const answer2 = await this.#obey(order, this, cancelled.signal);
        if (id !== void 0) this.#send({ reply: [id, answer2 ?? null] });
      } catch (error) {
        if (id !== void 0) this.#send({ fail: [id, reasonOf(error)] });
      } finally {
        if (id !== void 0) this.#orders.delete(id);
      }
    }
    #send(frame) {
      if (this.#loss) return;
      let line = JSON.stringify(frame);
      if (LONE_SURROGATE.test(line)) {
        line = JSON.stringify(
          frame,
          (_key, value) => typeof value === "string" ? value.toWellFormed() : value
        );
      }
      if (Buffer.byteLength(line) > this.#maxFrameBytes) {
        throw new Error(
          `reins takes at most ${this.#maxFrameBytes >> 20} MiB at once
 help: split this into smaller parts`
        );
      }
      if (this.#outbox === "") process.nextTick(() => this.#flush());
      this.#outbox += `${line}
`;
    }
    #flush() {
      if (this.#output.writable) this.#output.write(this.#outbox);
      this.#outbox = "";
    }
  };

  // engine.ts
  var EXIT_LIMIT_MS = 1e4;
  var UNASKED_RESTARTS = 3;
  var STEADY_AFTER_MS = 6e4;
  var manifest = JSON.parse((0, import_node_fs.readFileSync)((0, import_node_path.join)(__dirname, "reins.json"), "utf8"));
  manifest.engine &&= (0, import_node_path.resolve)(__dirname, manifest.engine);
  var processState = globalThis[/* @__PURE__ */ Symbol.for("reins")] ??= {
    socket: process.env.REINS_SOCKET,
    served: /* @__PURE__ */ new Set(),
    hadProtectedFiles: {}
  };
  delete process.env.REINS_SOCKET;
  var Engine = class {
    #hooks;
    #reason;
    #link;
    #released = Promise.resolve();
    #stopping = false;
    #shutDown = false;
    #quickLosses = 0;
    #transcripts;
    constructor(reason, hooks) {
      this.#reason = reason;
      this.#hooks = hooks;
    }
    /** Fails while no engine can be started, which keeps the gate shut. */
    link() {
      if (this.#stopping && !this.#link) return Promise.reject(new Error("the session is closing"));
      return this.#link ??= this.#start();
    }
    async call(call, signal) {
      return (await this.link()).call(call, signal);
    }
    /** For calls that are not worth starting an engine for. */
    async callIfUp(call) {
      if (!this.#link) throw new Lost("no engine runs");
      return this.call(call);
    }
    /** For calls that are safe to make twice. */
    callAcrossRestarts(call, signal) {
      return this.acrossRestarts((link) => link.call(call, signal));
    }
    /** Tries again with the next engine if this one is lost, even while it starts. */
    async acrossRestarts(use, restarts = UNASKED_RESTARTS) {
      try {
        return await use(await this.link());
      } catch (error) {
        if (error instanceof Lost && restarts > 0) return this.acrossRestarts(use, restarts - 1);
        throw error;
      }
    }
    /** Keeps its place among calls. It is dropped while there is no engine, which learns how things stand as it starts. */
    note(note) {
      this.#link?.then((link) => link.note(note)).catch(() => {
      });
    }
    async stop(exit) {
      this.#stopping = true;
      const link = await this.#link?.catch(() => void 0);
      await link?.call({ op: "shut_down", exit }, AbortSignal.abort()).then(
        () => this.#shutDown = true,
        () => {
        }
      );
      link?.close("the session is closing");
      await link?.closed;
      await this.#released;
    }
    async #start() {
      await this.#released;
      const { link, hangUp } = processState.socket ? this.#connect(processState.socket) : this.#spawn();
      const startedAt = performance.now();
      let hello;
      void link.closed.then(() => {
        this.#link = void 0;
        const restarts = this.#reason === "restarted" && this.#mayRestart(performance.now() - startedAt);
        this.#released = Promise.all([hangUp(!this.#stopping), this.#hooks.lost()]).then(() => {
          if (this.#transcripts && !restarts && !this.#shutDown) endWorkers(this.#transcripts);
        });
        if (restarts) this.link().catch(() => {
        });
      });
      try {
        hello = await link.call({ op: "start", ...this.#hooks.session(), bridge: manifest.build, reason: this.#reason });
      } catch (error) {
        link.close("it did not start");
        const remedy = error instanceof Lost ? "\n help: run `reins install` again, or `reins uninstall`" : "";
        const Fault = error instanceof Lost && this.#reason === "restarted" ? Lost : Error;
        throw new Fault(`reins did not start, so no request or tool call is allowed: ${reasonOf(error)}${remedy}`, {
          cause: error
        });
      }
      this.#reason = "restarted";
      this.#transcripts = hello.transcripts;
      this.#hooks.started(hello);
      return link;
    }
    #mayRestart(livedMs) {
      this.#quickLosses = livedMs < STEADY_AFTER_MS ? this.#quickLosses + 1 : 1;
      return !processState.socket && !this.#stopping && this.#quickLosses <= UNASKED_RESTARTS;
    }
    #connect(path) {
      const socket = (0, import_node_net.connect)(path);
      return {
        link: new Link(socket, socket, manifest.maxFrameBytes, this.#hooks.obey),
        hangUp: async () => void socket.destroy()
      };
    }
    #spawn() {
      const child = (0, import_node_child_process.spawn)(manifest.engine ?? "reins", ["engine", (0, import_pi_coding_agent.getAgentDir)()], {
        detached: true,
        stdio: ["pipe", "pipe", "ignore"]
      });
      const link = new Link(child.stdout, child.stdin, manifest.maxFrameBytes, this.#hooks.obey);
      child.on("error", (error) => link.close(`cannot run the reins engine: ${error.message}`));
      const exited = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
      const hangUp = async (force) => {
        const overdue = setTimeout(() => child.kill("SIGKILL"), force ? 0 : EXIT_LIMIT_MS);
        child.stdin.end();
        await exited;
        clearTimeout(overdue);
      };
      return { link, hangUp };
    }
  };
  function endWorkers(transcripts) {
    if (!manifest.engine) return;
    (0, import_node_child_process.spawn)(manifest.engine, ["end-workers", transcripts], { detached: true, stdio: "ignore" }).on("error", () => {
    }).unref();
  }

  // paint.ts
  var import_pi_tui = __require("@earendil-works/pi-tui");
  var textIn = (content) => typeof content === "string" ? content : content.map((part) => part.type === "text" ? part.text : "").join("");
  function paint(line, theme) {
    return line.map(({ text, role, bold, struck }) => theme.style(text, { fg: role, bold, strikethrough: struck })).join("");
  }
  var Picture = class {
    #lines = [];
    #painted;
    set(lines) {
      this.#lines = lines;
      this.invalidate();
    }
    invalidate() {
      this.#painted = void 0;
    }
    render(width, theme) {
      if (this.#painted?.width !== width)
        this.#painted = { width, rows: this.#lines.map((line) => (0, import_pi_tui.truncateToWidth)(paint(line, theme), width, "")) };
      return this.#painted.rows;
    }
  };

  // cards.ts
  var Cards = class {
    #pi;
    #engine = Promise.withResolvers();
    #messages = /* @__PURE__ */ new WeakMap();
    #tui;
    constructor(pi) {
      this.#pi = pi;
      pi.registerToolRenderer((tool, next) => processState.tools?.includes(tool) ? this.#renderers(tool) : next());
      for (const topic of processState.topics ?? []) this.#expect(topic);
    }
    connect(engine, hello, { ui }) {
      processState.tools = hello.tools.map(({ name }) => name);
      processState.topics = hello.commands.map(({ name }) => name);
      for (const topic of processState.topics) this.#expect(topic);
      ui.setWidget("reins-cards", (tui) => {
        this.#tui = tui;
        return new import_pi_tui2.Container();
      });
      ui.setWidget("reins-cards", void 0);
      this.#engine.resolve(engine);
    }
    #expect(topic) {
      this.#pi.registerMessageRenderer(`reins-${topic}`, (message, { expanded, outputPad }, theme) => {
        const card = { kind: "message", topic, text: textIn(message.content) };
        const view = this.#view(this.#messages.get(message), card, expanded, theme);
        this.#messages.set(message, view);
        const box = new import_pi_tui2.Box(outputPad, 1, (text) => theme.bg("customMessageBg", text));
        box.addChild(view);
        return box;
      });
    }
    #renderers(tool) {
      return {
        renderCall: (input, theme, { lastComponent, expanded }) => this.#view(lastComponent, { kind: "call", tool, input: input ?? null }, expanded, theme),
        renderResult: ({ content }, { expanded }, theme, { lastComponent, isError }) => this.#view(lastComponent, { kind: "result", text: textIn(content), is_error: isError }, expanded, theme)
      };
    }
    #view(last, card, expanded, theme) {
      const view = last instanceof CardView ? last : new CardView(this.#draw, theme);
      view.update(card, expanded);
      return view;
    }
    #draw = async (card, width, expanded) => {
      const engine = await this.#engine.promise;
      const lines = await engine.callIfUp({ op: "draw_card", card, width, expanded }).catch(() => null);
      setImmediate(() => this.#tui?.requestRender());
      return lines;
    };
  };
  var CardView = class {
    #draw;
    #theme;
    #picture = new Picture();
    #wanted;
    /** The width that has been asked for since the card last changed. */
    #width;
    #isWaiting = false;
    constructor(draw, theme) {
      this.#draw = draw;
      this.#theme = theme;
    }
    update(card, expanded) {
      const key = JSON.stringify([card, expanded]);
      if (key !== this.#wanted?.key) this.#width = void 0;
      this.#wanted = { card, expanded, key };
      this.invalidate();
    }
    /** One request at a time, however fast arguments stream in or the window is dragged. */
    render(width) {
      if (this.#wanted && this.#width !== width && !this.#isWaiting) {
        const { card, expanded } = this.#wanted;
        [this.#width, this.#isWaiting] = [width, true];
        void this.#draw(card, width, expanded).then((lines) => {
          this.#picture.set(lines ?? undrawn(card, width));
          this.#isWaiting = false;
        });
      }
      return this.#picture.render(width, this.#theme);
    }
    invalidate() {
      this.#picture.invalidate();
    }
  };
  function undrawn(card, width) {
    const rows = (card.kind === "call" ? card.tool : card.text).split("\n").map(import_pi_tui2.replaceControlCharacters);
    return rows.flatMap((row) => (0, import_pi_tui2.wrapTextWithAnsi)(row, width)).map((text) => [{ text, role: "toolOutput" }]);
  }

  // dialogs.ts
  var import_pi_coding_agent2 = __require("@earendil-works/pi-coding-agent");
  var import_pi_tui3 = __require("@earendil-works/pi-tui");
  var DOCUMENT = "reins-document";
  function showDocuments(pi) {
    pi.registerEntryRenderer(
      DOCUMENT,
      ({ data }) => new import_pi_tui3.Text((0, import_pi_coding_agent2.highlightCode)(data ?? "", "markdown").join("\n"), 1, 0)
    );
  }
  var Dialogs = class {
    #pi;
    #ctx;
    constructor(pi, ctx) {
      this.#pi = pi;
      this.#ctx = ctx;
    }
    async ask(question, link, signal) {
      const stopListening = this.#ctx.ui.onTerminalInput(
        () => void link.note({ op: "pressed", surface: null, key: "other" })
      );
      return await this.#open(question, signal).finally(stopListening) ?? null;
    }
    #open(question, signal) {
      const { ui, mode } = this.#ctx;
      if (question.kind === "line") return ui.input(question.title, void 0, { signal });
      if (question.kind === "edit") return ui.editor(question.title, question.text);
      const { title, document, options } = question;
      if (document === null) return ui.select(title, options, { signal });
      if (mode !== "tui") return ui.select(`${title}

${document}`, options, { signal });
      this.#pi.appendEntry(DOCUMENT, document);
      return ui.select(`${title}
(Page Up to read all of it)`, options, { signal });
    }
  };

  // editor.ts
  var import_pi_coding_agent3 = __require("@earendil-works/pi-coding-agent");
  var import_pi_tui4 = __require("@earendil-works/pi-tui");
  var SIDE = 2;
  var NARROWEST_BOX = 12;
  var FramedEditor = class extends import_pi_coding_agent3.CustomEditor {
    #dress;
    #indicator;
    #bottom = "";
    #isBoxed = false;
    constructor(tui, theme, keybindings, dress) {
      super(tui, theme, keybindings, { embedWorkingStatus: true });
      this.#dress = dress;
    }
    /** Pi's indicator has the timer, and also tells of retries and compaction. */
    setWorkingStatusIndicator(indicator) {
      this.#indicator = indicator;
    }
    render(width) {
      const [{ look, renderMs }, started] = [this.#dress(), performance.now()];
      this.#isBoxed = look.style === "boxed" && width >= NARROWEST_BOX;
      const rows = this.#isBoxed ? this.#box(super.render(width - 2 * SIDE)) : super.render(width);
      if (renderMs.push(performance.now() - started) > look.timed_renders) renderMs.shift();
      return rows;
    }
    handleMouse(event) {
      return super.handleMouse(this.#isBoxed ? { ...event, x: event.x - SIDE, width: event.width - 2 * SIDE } : event);
    }
    renderTopBorder(width, hiddenLines) {
      const { look, theme, model } = this.#dress();
      const label = (parts, room2) => {
        const text = (0, import_pi_tui4.truncateToWidth)(parts.filter(Boolean).join(" "), Math.max(0, room2 - 2), "\u2026");
        return (0, import_pi_tui4.visibleWidth)(text) > 1 ? ` ${text} ` : "";
      };
      const corners = this.#isBoxed ? "" : this.borderColor("\u2500");
      const room = width - 2 * (0, import_pi_tui4.visibleWidth)(corners);
      const right = label(
        [
          hiddenLines > 0 && this.borderColor(`\u2191 ${hiddenLines} more`),
          look.shows_model && model && theme.fg("muted", (0, import_pi_tui4.replaceControlCharacters)(model))
        ],
        room
      );
      const leftRoom = room - (0, import_pi_tui4.visibleWidth)(right) - 1;
      const left = label([paint(look.badge, theme), this.#indicator?.renderInBorder(width)], leftRoom);
      const rule = "\u2500".repeat(Math.max(0, room - (0, import_pi_tui4.visibleWidth)(left + right)));
      return (0, import_pi_tui4.truncateToWidth)(corners + left + this.borderColor(rule) + right + corners, width, "");
    }
    renderBottomBorder(width, hiddenLines) {
      return this.#bottom = super.renderBottomBorder(width, hiddenLines);
    }
    /** The rows after the bottom border are the completion menu. */
    #box(rows) {
      const bottom = rows.lastIndexOf(this.#bottom);
      return rows.map((row, at) => {
        if (at > bottom) return " ".repeat(SIDE) + row;
        const [before, after] = at === 0 ? ["\u256D\u2500", "\u2500\u256E"] : at === bottom ? ["\u2570\u2500", "\u2500\u256F"] : ["\u2502 ", " \u2502"];
        return this.borderColor(before) + row + this.borderColor(after);
      });
    }
  };
  var EditorFrame = class {
    #ctx;
    #renderMs = [];
    #look;
    #model;
    #tui;
    #activity = "";
    constructor(pi, ctx) {
      this.#ctx = ctx;
      if (ctx.mode !== "tui") return;
      this.#model = ctx.model?.name;
      pi.on("model_select", ({ model }) => void (this.#model = model.name));
      pi.on("agent_start", () => this.#spin());
      pi.on("turn_start", () => this.#tell("Thinking"));
      pi.on(
        "message_update",
        ({ assistantMessageEvent: { type } }) => this.#tell(type.startsWith("thinking") ? "Thinking" : "Streaming")
      );
      pi.on("tool_execution_start", () => this.#tell("Running tools"));
    }
    dress(look) {
      const { ui } = this.#ctx;
      this.#look = look;
      if (this.state().is_foreign) return;
      if (look.style !== "plain" && !this.#isOn()) ui.setEditorComponent(this.#build);
      else if (look.style === "plain" && this.#isOn()) {
        ui.setEditorComponent(void 0);
        ui.setWorkingIndicator();
        ui.setWorkingMessage();
        this.#activity = "";
      }
      this.#spin();
      this.#tui?.requestRender();
    }
    state() {
      return { is_foreign: !this.#isOn() && this.#ctx.ui.getEditorComponent() !== void 0, render_ms: this.#renderMs };
    }
    #build = (tui, editorTheme, keybindings) => {
      const { theme } = this.#ctx.ui;
      const dress = () => ({ look: this.#look, theme, model: this.#model, renderMs: this.#renderMs });
      const editor = new FramedEditor(tui, editorTheme, keybindings, dress);
      this.#tui = tui;
      for (const entry of this.#ctx.sessionManager.getBranch())
        if (entry.type === "message" && entry.message.role === "user") editor.addToHistory(textIn(entry.message.content));
      return editor;
    };
    #isOn() {
      return this.#ctx.ui.getEditorComponent() === this.#build;
    }
    /** Pi keeps the frames as they are painted, so each run paints them in the theme of the moment. */
    #spin() {
      const { ui } = this.#ctx;
      if (!this.#look || !this.#isOn()) return;
      const frames = this.#look.spinner.map((frame) => ui.theme.fg("accent", frame));
      ui.setWorkingIndicator({ frames, intervalMs: this.#look.tick_ms });
    }
    #tell(activity) {
      if (activity !== this.#activity && this.#isOn()) this.#ctx.ui.setWorkingMessage(this.#activity = activity);
    }
  };

  // main-events.ts
  var import_pi_ai2 = __require("@earendil-works/pi-ai");
  var import_pi_coding_agent7 = __require("@earendil-works/pi-coding-agent");

  // transcript.ts
  var import_node_crypto = __require("node:crypto");
  var import_node_fs2 = __require("node:fs");
  var import_pi_coding_agent4 = __require("@earendil-works/pi-coding-agent");
  var textOf = (message) => (message?.content ?? []).flatMap((block) => block.type === "text" ? [block.text] : []).join("\n");
  var OUTPUT_SENT = 4e3;
  var outputOf = (result) => textOf({ content: result?.content ?? [] }).slice(0, OUTPUT_SENT);
  function replyOf(last) {
    return { ending: endingOf(last), text: textOf(last) };
  }
  function endingOf(last) {
    switch (last?.stopReason) {
      case "stop":
        return { kind: "finished" };
      case "length":
        return { kind: "truncated" };
      case "aborted":
        return { kind: "aborted" };
      default:
        return { kind: "failed", error: last?.errorMessage ?? "the run ended before a final message" };
    }
  }
  function openTranscript(spec, cwd, unanswered, ctx) {
    if (spec.fork && !(0, import_node_fs2.existsSync)(spec.transcript)) {
      const header = {
        ...ctx.sessionManager.getHeader(),
        id: (0, import_node_crypto.randomUUID)(),
        parentSession: ctx.sessionManager.getSessionFile()
      };
      const lines = [header, ...ctx.sessionManager.getBranch()].map((entry) => `${JSON.stringify(entry)}
`);
      (0, import_node_fs2.writeFileSync)(spec.transcript, lines.join(""));
    }
    const transcript = import_pi_coding_agent4.SessionManager.open(spec.transcript, void 0, cwd);
    const messages = transcript.getBranch().flatMap((entry) => entry.type === "message" ? [entry.message] : []);
    const at = messages.findLastIndex(({ role }) => role === "assistant" || role === "user");
    const last = messages[at];
    if (last?.role === "assistant" && last.stopReason === "toolUse") {
      const answered = new Set(messages.slice(at).map((message) => message.role === "toolResult" && message.toolCallId));
      for (const call of last.content) {
        if (call.type !== "toolCall" || answered.has(call.id)) continue;
        const content = [{ type: "text", text: unanswered }];
        transcript.appendMessage({
          role: "toolResult",
          toolCallId: call.id,
          toolName: call.name,
          content,
          isError: true,
          timestamp: Date.now()
        });
      }
    }
    const answer2 = last?.role === "assistant" && last.stopReason === "stop" ? textOf(last) : null;
    return [transcript, { prompts: messages.filter(({ role }) => role === "user").length, answer: answer2 }];
  }

  // call-gate.ts
  var CallGate = class {
    #engine;
    #agent;
    #toReview = /* @__PURE__ */ new Map();
    constructor(engine, agent) {
      this.#engine = engine;
      this.#agent = agent;
    }
    async check(id, tool, input, signal) {
      const call = { id, tool, input };
      try {
        const answer2 = await this.#engine.call({ op: "check_call", agent: this.#agent, call }, signal);
        if (answer2.verdict === "amend") Object.assign(input, answer2.arguments);
        if (answer2.verdict === "review" || answer2.verdict === "amend") this.#toReview.set(id, call);
        return answer2.verdict === "deny" ? { block: true, reason: answer2.reason } : void 0;
      } catch (error) {
        return { block: true, reason: `This call was not run, because it could not be checked: ${reasonOf(error)}` };
      }
    }
    /** What replaces the call's result, if the engine asked to see it. */
    async review(id, content) {
      const call = this.#toReview.get(id);
      if (!call) return void 0;
      this.#toReview.delete(id);
      const text = await this.#engine.call({ op: "review_result", agent: this.#agent, call, text: textOf({ content }) }).catch((error) => `The result was held back, because it could not be checked: ${reasonOf(error)}`);
      if (text === textOf({ content })) return void 0;
      return { content: [{ type: "text", text }, ...content.filter(({ type }) => type === "image")], details: {} };
    }
  };

  // requests.ts
  var import_pi_ai = __require("@earendil-works/pi-ai");
  var import_pi_coding_agent5 = __require("@earendil-works/pi-coding-agent");
  var idOf = ({ provider, id }) => ({ provider, id });
  var amount = (reported) => Math.min(Math.max(0, Number(reported) || 0), 1e12);
  var whole = (tokens) => Math.round(amount(tokens));
  var usageOf = (usage) => ({
    input: whole(usage?.input),
    output: whole(usage?.output),
    cache_read: whole(usage?.cacheRead),
    cache_write: whole(usage?.cacheWrite),
    cost: amount(usage?.cost?.total),
    estimated: false
  });
  function usageOrEstimate(message, model, inputTokens) {
    const reported = usageOf(message.usage);
    const unanswered = message.stopReason === "error" || message.stopReason === "aborted";
    if (unanswered || reported.input + reported.output + reported.cache_read + reported.cache_write > 0) return reported;
    const guess = piUsageOf({ ...reported, input: inputTokens(), output: (0, import_pi_coding_agent5.estimateTokens)(message) });
    return { ...usageOf({ ...guess, cost: model ? (0, import_pi_ai.calculateCost)(model, guess) : guess.cost }), estimated: true };
  }
  var piUsageOf = ({ input, output, cache_read: cacheRead, cache_write: cacheWrite, cost }) => ({
    input,
    output,
    cacheRead,
    cacheWrite,
    totalTokens: input + output + cacheRead + cacheWrite,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost }
  });
  var faultOf = (message, retryable, response) => ({
    message,
    retryable,
    status: response?.status ?? null,
    retry_after: response?.headers["retry-after"] ?? null,
    retry_after_ms: response?.headers["retry-after-ms"] ?? null
  });
  function faultIn(message, response) {
    if (message.stopReason === "aborted") return faultOf("aborted", false);
    if (message.stopReason !== "error") return null;
    return faultOf(message.errorMessage ?? "the request failed", (0, import_pi_ai.isRetryableAssistantError)(message), response);
  }
  function gatedStream(who, request) {
    const stream = (0, import_pi_ai.createAssistantMessageEventStream)();
    void answer(who, request).then((message) => {
      const reason = message.stopReason;
      if (reason === "error" || reason === "aborted") stream.push({ type: "error", reason, error: message });
      else stream.push({ type: "done", reason: reason === "pending" ? "stop" : reason, message });
    });
    return stream;
  }
  async function answer(who, request) {
    const { model, context, options, purpose } = request;
    const inputTokens = () => context.messages.reduce((sum, message) => sum + (0, import_pi_coding_agent5.estimateTokens)(message), 0);
    const { link, agent } = who;
    const ticket = link.newId();
    let last;
    try {
      await link.call({ op: "request", ticket, agent, model: idOf(model), purpose }, options.signal);
      for (; ; ) {
        const { message, response } = await attempt(who, request);
        last = message;
        const [usage, fault] = [usageOrEstimate(message, model, inputTokens), faultIn(message, response)];
        if (!fault || message.stopReason === "aborted") {
          link.note({ op: "finish", ticket, usage, fault });
          return message;
        }
        await link.call({ op: "retry", ticket, usage, fault }, options.signal);
      }
    } catch (error) {
      return failed(model, last, options.signal, reasonOf(error));
    }
  }
  async function attempt(who, { model, options, send }) {
    let response;
    let partial;
    const cut = new AbortController();
    const abort = () => cut.abort();
    const silence = who.silenceMs > 0 ? setTimeout(abort, who.silenceMs) : void 0;
    const read = async () => {
      options.signal?.throwIfAborted();
      const onResponse = (received) => void (response = received);
      const stream = send({ ...options, signal: cut.signal, onResponse, maxRetries: 0 });
      for await (const event of stream) {
        if (cut.signal.aborted) break;
        silence?.refresh();
        if (!partial && "partial" in event) who.writing(partial = event.partial);
      }
      return stream.result();
    };
    options.signal?.addEventListener("abort", abort);
    const message = await new Promise((resolve) => {
      const silent = `the request timed out: the model sent nothing for ${who.silenceMs / 1e3} s`;
      cut.signal.addEventListener("abort", () => resolve(failed(model, partial, options.signal, silent)));
      read().then(resolve, (error) => resolve(failed(model, partial, options.signal, reasonOf(error))));
    });
    clearTimeout(silence);
    options.signal?.removeEventListener("abort", abort);
    return { message, response };
  }
  function failed(model, partial, signal, why) {
    return {
      role: "assistant",
      api: model.api,
      provider: model.provider,
      model: model.id,
      content: partial?.content.filter((block) => block.type === "text") ?? [],
      usage: partial?.usage ?? piUsageOf(usageOf(void 0)),
      stopReason: signal?.aborted ? "aborted" : "error",
      errorMessage: signal?.aborted ? "aborted" : why,
      timestamp: Date.now()
    };
  }

  // main-gate.ts
  var MAIN = "main";
  function gateMainSession(pi, engine, main) {
    const gate = new CallGate(engine, MAIN);
    pi.on(
      "tool_call",
      (event, ctx) => main.lender.isLoan(event.parentToolCallId) ? void 0 : gate.check(event.toolCallId, event.toolName, event.input, ctx.signal)
    );
    pi.on("tool_result", (event) => gate.review(event.toolCallId, event.content));
    gateRequests(pi, new MainRequests(engine, main), main);
  }
  function gateRequests(pi, requests, main) {
    let turnAwaitsRequest = false;
    let response;
    pi.on("turn_start", (_event, ctx) => {
      turnAwaitsRequest = true;
      response = void 0;
      requests.reportWarming(ctx);
    });
    pi.on("before_provider_headers", async (_event, ctx) => {
      if (!turnAwaitsRequest || requests.inFlight) return;
      turnAwaitsRequest = false;
      if (!await requests.begin(ctx, "turn", ctx.signal)) ctx.abort();
    });
    pi.on("after_provider_response", (event) => void (response = event));
    pi.on("message_end", ({ message }, ctx) => {
      if (message.role !== "assistant") return;
      turnAwaitsRequest = false;
      main.last = { message, fault: faultIn(message, response) };
      requests.finish(
        usageOrEstimate(message, ctx.model, () => ctx.getContextUsage()?.tokens ?? 0),
        main.last.fault
      );
    });
    pi.on(
      "session_before_compact",
      async ({ signal }, ctx) => await requests.begin(ctx, "summary", signal) ? void 0 : { cancel: true }
    );
    pi.on("session_compact", ({ compactionEntry }) => requests.finish(usageOf(compactionEntry.usage), null));
    pi.on(
      "session_compact_failed",
      ({ errorMessage }) => requests.finish(usageOf(void 0), faultOf(errorMessage ?? "aborted", false))
    );
    pi.on(
      "session_before_tree",
      async ({ preparation, signal }, ctx) => !preparation.userWantsSummary || await requests.begin(ctx, "summary", signal) ? void 0 : { cancel: true }
    );
    pi.on("session_tree", ({ summaryEntry }) => requests.finish(usageOf(summaryEntry?.usage), null));
    pi.on("agent_start", () => requests.abandon());
    pi.on("cache_warming_decision", async ({ action }, ctx) => {
      requests.reportWarming(ctx);
      return action === "stop" || await requests.wouldAdmit(ctx) ? void 0 : { action: "stop" };
    });
  }
  var MainRequests = class {
    #engine;
    #main;
    #held;
    #warmingSince = (/* @__PURE__ */ new Date()).toISOString();
    constructor(engine, main) {
      this.#engine = engine;
      this.#main = main;
    }
    get inFlight() {
      return this.#held !== void 0;
    }
    async begin(ctx, purpose, signal) {
      this.abandon();
      try {
        this.#held = await this.#ask(ctx, purpose, signal);
        return true;
      } catch (error) {
        if (!signal?.aborted) this.#main.notify("warning", `The request was not sent: ${reasonOf(error)}`);
        return false;
      }
    }
    finish(usage, fault) {
      if (!this.#held) return;
      const { link, ticket, model } = this.#held;
      this.#held = void 0;
      if (link.isClosed) this.#engine.note({ op: "warmed", model, usage });
      else link.note({ op: "finish", ticket, usage, fault });
    }
    abandon() {
      this.finish(usageOf(void 0), faultOf("abandoned", false));
    }
    /** Pi does not say when a warming request ends, so it passes the gate but holds no slot. */
    async wouldAdmit(ctx) {
      const held = await this.#ask(ctx, "warming", void 0).catch(() => void 0);
      held?.link.note({
        op: "finish",
        ticket: held.ticket,
        usage: usageOf(void 0),
        fault: faultOf("not held", false)
      });
      return held !== void 0;
    }
    /** What warming cost shows only as entries in the session. */
    reportWarming({ sessionManager: session }) {
      const since = this.#warmingSince;
      for (let entry = session.getLeafEntry(); entry && entry.timestamp > since; entry = session.getEntry(entry.parentId ?? "")) {
        if (entry.timestamp > this.#warmingSince) this.#warmingSince = entry.timestamp;
        if (entry.type !== "usage" || entry.kind !== "cache_warm") continue;
        const [model, usage] = [{ provider: entry.provider, id: entry.model }, usageOf(entry.usage)];
        this.#engine.note({ op: "warmed", model, usage });
      }
    }
    async #ask(ctx, purpose, signal) {
      if (!ctx.model) throw new Error("Pi has no model");
      const model = idOf(ctx.model);
      return this.#engine.acrossRestarts(async (link) => {
        const ticket = link.newId();
        await link.call({ op: "request", ticket, agent: MAIN, model, purpose }, signal);
        return { link, ticket, model };
      });
    }
  };

  // resources.ts
  var import_node_path2 = __require("node:path");
  var import_pi_coding_agent6 = __require("@earendil-works/pi-coding-agent");
  var PREFIX = "skill:";
  var flags = (0, import_pi_coding_agent6.parseArgs)(process.argv.slice(2));
  var known = (skills, files) => ({
    skills,
    instruction_files: flags.noContextFiles ? null : files,
    skills_enabled: !flags.noSkills
  });
  async function addResources(engine, prompt) {
    const [skills, files] = [prompt.skills ?? [], prompt.contextFiles ?? []];
    const added = await engine.call({
      op: "resources",
      known: known(
        skills.map(({ name, filePath }) => [name, filePath]),
        files.map(({ path }) => path)
      )
    });
    const byFile = new Map(skills.map((skill) => [skill.filePath, skill]));
    for (const path of added.dropped_skills) byFile.delete(path);
    for (const { name, description, path, hidden } of added.skills) {
      const sourceInfo = byFile.get(path)?.sourceInfo ?? (0, import_pi_coding_agent6.createSyntheticSourceInfo)(path, { source: "reins" });
      byFile.set(path, {
        name,
        description,
        filePath: path,
        baseDir: (0, import_node_path2.dirname)(path),
        sourceInfo,
        disableModelInvocation: hidden
      });
    }
    prompt.skills = [...byFile.values()];
    prompt.contextFiles = [...files, ...added.instruction_files.map(([path, content]) => ({ path, content }))];
  }
  function offerSkills(pi, engine) {
    const loaded = () => {
      const commands = pi.getCommands().filter(({ source }) => source === "skill");
      return known(
        commands.map(({ name, sourceInfo }) => [name.slice(PREFIX.length), sourceInfo.path]),
        null
      );
    };
    pi.on("resources_discover", async (_event, ctx) => {
      if (pi.getSettings().enableSkillCommands !== false) {
        ctx.ui.addAutocompleteProvider(
          (inner) => completingSkills(inner, async () => (await engine.call({ op: "resources", known: loaded() })).skills)
        );
      }
      return { skillPaths: await engine.call({ op: "skill_files", known: loaded() }).catch(() => []) };
    });
  }
  function completingSkills(inner, more) {
    return {
      ...inner.triggerCharacters && { triggerCharacters: inner.triggerCharacters },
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
        const isLoose = ({ value }) => Number(value.toLowerCase() !== PREFIX + typed);
        return items.size > 0 ? { prefix, items: [...items.values()].toSorted((a, b) => isLoose(a) - isLoose(b)) } : null;
      }
    };
  }

  // wakes.ts
  var import_node_fs4 = __require("node:fs");
  var import_promises = __require("node:timers/promises");

  // main-session.ts
  var import_node_fs3 = __require("node:fs");
  var import_node_path3 = __require("node:path");

  // lending.ts
  var BUILT_IN = /* @__PURE__ */ new Set(["read", "grep", "find", "ls", "bash", "powershell", "edit", "write"]);
  var Lender = class {
    /** Only a tool's context can run other tools. It goes on working after its own call has returned. */
    #ctx;
    #ourCalls = /* @__PURE__ */ new Set();
    #ourTools = /* @__PURE__ */ new Set();
    /** One of our own tools has been called. */
    called(id, ctx) {
      this.#ctx = ctx;
      this.#ourCalls.add(id);
    }
    keep(name) {
      this.#ourTools.add(name);
    }
    /** Whether a call in the main session is a worker's, which has passed the gate as that already. */
    isLoan(parentToolCallId) {
      return parentToolCallId !== void 0 && this.#ourCalls.has(parentToolCallId);
    }
    /** Tools that reach other tools stay home: through them a worker would get past its list. */
    names() {
      const tools = (this.#ctx?.tools ?? []).map(({ name }) => name);
      return tools.filter(
        (name) => !BUILT_IN.has(name) && !this.#ourTools.has(name) && name !== "codemode" && name !== "tool_search"
      );
    }
    lend(wanted) {
      const ctx = this.#ctx;
      return wanted.filter((name) => !BUILT_IN.has(name)).map((name) => {
        const tool = this.names().includes(name) ? ctx?.tools.find((lendable) => lendable.name === name) : void 0;
        if (!ctx || !tool)
          throw new Error(`the main session cannot lend ${name} just now
 help: have the model resume this agent`);
        return {
          name,
          label: tool.label,
          description: tool.description,
          parameters: tool.parameters,
          async execute(_id, input, signal) {
            const { result, isError } = await ctx.executeTool(name, input, { signal });
            return { ...result, isError };
          }
        };
      });
    }
  };

  // main-session.ts
  var START_LIMIT_MS = 1e4;
  var POINTER = "reins";
  var MainSession = class {
    /** Where each running tool call of ours shows its progress, by key. */
    progress = /* @__PURE__ */ new Map();
    lender = new Lender();
    state = { running: false, automatic: false, compacting: false };
    /** The latest response of this run, and what was wrong with it. */
    last;
    /** The engine, not the user, has aborted this run. */
    interrupted = false;
    quitting = false;
    /** The user's own words that reins has sent, until Pi passes them back as an extension's. */
    relayed = /* @__PURE__ */ new Set();
    #pi;
    #ctx;
    #addedTools = /* @__PURE__ */ new Set();
    #screenIsGone = false;
    #awaitingReply = /* @__PURE__ */ new Map();
    constructor(pi, ctx) {
      this.#pi = pi;
      this.#ctx = ctx;
      const reply = () => {
        for (const [resolve, unstarted] of this.#awaitingReply) {
          clearTimeout(unstarted);
          resolve(replyOf(this.last?.message));
        }
        this.#awaitingReply.clear();
      };
      pi.on("agent_settled", reply);
      pi.on("session_shutdown", ({ reason }) => {
        this.#screenIsGone = reason === "quit" && ctx.mode === "tui";
        reply();
      });
    }
    catalog() {
      const { model, modelRegistry } = this.#ctx;
      return {
        primary: model && modelRegistry.hasConfiguredAuth(model) ? { model: idOf(model), thinking: this.#pi.getThinkingLevel() } : null,
        available: modelRegistry.getAvailable().map((available) => ({
          model: idOf(available),
          context_window: available.contextWindow || 0,
          takes_images: available.input.includes("image"),
          price: available.cost.input + available.cost.output || 0
        }))
      };
    }
    otherExtensions() {
      const tools = this.#pi.getAllTools();
      const commands = this.#pi.getCommands().filter(({ source }) => source === "extension");
      const paths = new Set([...tools, ...commands].map(({ sourceInfo }) => sourceInfo.path));
      const from = (path, offers) => (
        // Pi numbers the commands that share a name.
        offers.filter(({ sourceInfo }) => sourceInfo.path === path).map(({ name }) => name.replace(/:\d+$/, ""))
      );
      return [...paths].filter((path) => (0, import_node_path3.isAbsolute)(path) && (0, import_node_fs3.realpathSync)((0, import_node_path3.dirname)(path)) !== (0, import_node_fs3.realpathSync)(__dirname)).map((path) => ({ path, tools: from(path, tools), commands: from(path, commands) }));
    }
    prompt(text) {
      return new Promise((resolve, reject) => {
        const giveUp = () => void (this.#ctx.isIdle() && reject(new Error("Pi did not take the prompt")));
        this.#awaitingReply.set(resolve, setTimeout(giveUp, START_LIMIT_MS));
        this.relayed.add(text);
        this.#pi.sendUserMessage(text, { deliverAs: "followUp" });
      });
    }
    steer(text) {
      if (this.#ctx.isIdle()) throw new Error("it is not working just now");
      this.#pi.sendUserMessage(text, { deliverAs: "steer" });
    }
    interrupt() {
      this.interrupted = true;
      this.#ctx.abort();
    }
    emit(channel, data) {
      this.#pi.events.emit(channel, data);
    }
    quit() {
      this.quitting = true;
      this.#ctx.shutdown();
    }
    /** Only a command's handler may switch sessions. */
    reopen() {
      const file = this.#ctx.sessionManager.getSessionFile();
      if (!file) return;
      this.#pi.registerCommand("reins-reopen", { handler: async (_args, ctx) => void await ctx.switchSession(file) });
      this.#pi.sendUserMessage("/reins-reopen", { expandPromptTemplates: true });
    }
    point(topic, revision) {
      this.#pi.appendEntry(POINTER, { topic, revision });
    }
    pointers() {
      const entries = this.entries(POINTER);
      return Object.fromEntries(entries.map(({ topic, revision }) => [topic, revision]));
    }
    /** The data of this type's entries on the current branch, oldest first. */
    entries(type) {
      const branch = this.#ctx.sessionManager.getBranch();
      return branch.flatMap(
        (entry) => entry.type === "custom" && entry.customType === type ? [entry.data] : []
      );
    }
    notify(level, text) {
      if (!this.#ctx.hasUI || this.#screenIsGone) process.stderr.write(`${text}
`);
      else if (level === "lasting" && this.#ctx.mode === "tui") this.#pi.appendEntry(DOCUMENT, text);
      else this.#ctx.ui.notify(text, level === "lasting" ? "info" : level);
    }
    setStatus(key, text) {
      this.#ctx.ui.setStatus(`reins-${key}`, text ?? void 0);
    }
    showProgress(key, text) {
      this.progress.get(key)?.({ content: [{ type: "text", text }], details: void 0 });
    }
    /** Pi ignores names that are not registered yet, so those asked for so far are tried again each time. */
    addTools(names) {
      for (const name of names) this.#addedTools.add(name);
      const active = this.#pi.getActiveTools();
      const missing = [...this.#addedTools].filter((name) => !active.includes(name));
      if (missing.length > 0) this.#pi.setActiveTools([...active, ...missing]);
    }
    addUsage(agent, { provider, id }, usage) {
      this.#pi.appendUsage({ kind: "subagent", provider, model: id, usage: piUsageOf(usage), note: agent });
    }
  };

  // wakes.ts
  var USER_FIRST_MS = 2e3;
  var TIDY_UP_MS = 200;
  var customMessage = ({
    topic,
    text,
    visible
  }) => ({
    customType: `reins-${topic}`,
    content: `[automatic message from reins]
${text}`,
    display: visible
  });
  var Wakes = class {
    /** While a compaction that the engine ordered runs. */
    compacting = false;
    /** Called as a wake is handed to Pi. */
    onSent = () => {
    };
    #pi;
    #ctx;
    #main;
    #loaded;
    #userSpokeAt = -Infinity;
    #recorded;
    constructor(pi, ctx, main) {
      this.#pi = pi;
      this.#ctx = ctx;
      this.#main = main;
      this.#loaded = new Promise((resolve) => pi.on("resources_discover", () => void setImmediate(resolve)));
      const hasMessage = !ctx.hasUI || flags.messages.length + flags.fileArgs.length > 0;
      pi.on("resources_discover", ({ reason }) => this.userSpoke(hasMessage && reason === "startup"));
      pi.on("agent_start", () => void (this.#userSpokeAt = -Infinity));
      pi.on("before_provider_headers", () => this.#confirm());
      pi.on("agent_settled", () => this.#confirm());
    }
    userSpoke(startsRun) {
      this.#userSpokeAt = startsRun && this.#ctx.isIdle() ? performance.now() : -Infinity;
    }
    async wake(ids, messages) {
      await this.#settle();
      if (!this.#isFree()) return false;
      return new Promise((resolve, reject) => {
        const giveUp = () => void (this.#main.state.running || this.#main.state.compacting ? unstarted.refresh() : reject(new Error("Pi did not start the turn")));
        const unstarted = setTimeout(giveUp, START_LIMIT_MS).unref();
        this.#recorded = () => {
          clearTimeout(unstarted);
          resolve(true);
        };
        messages.forEach(
          (message, at) => this.send(message, { triggerTurn: at === messages.length - 1 }, { wakes: ids.slice(at, at + 1) })
        );
        this.onSent();
      });
    }
    delivered(ids) {
      const entries = this.#ctx.sessionManager.getEntries();
      const recorded = new Set(
        entries.flatMap((entry) => {
          if (entry.type === "custom" && entry.customType === POINTER)
            return [entry.data.revision];
          return entry.type === "custom_message" && entry.details?.wakes || [];
        })
      );
      const file = this.#ctx.sessionManager.getSessionFile();
      const onDisk = file && (0, import_node_fs4.existsSync)(file) ? (0, import_node_fs4.readFileSync)(file) : void 0;
      return ids.filter((id) => recorded.has(id) || onDisk?.includes(JSON.stringify(id)));
    }
    async compact(customInstructions) {
      await this.#settle();
      if (!this.#isFree()) return false;
      this.compacting = true;
      await new Promise((resolve) => this.#ctx.compact({ customInstructions, onComplete: resolve, onError: resolve }));
      this.compacting = false;
      return true;
    }
    send(message, options, details) {
      this.#pi.sendMessage({ ...customMessage(message), details }, options);
    }
    /** The engine hears of the delivery before it hears of the turn's request. */
    async #confirm() {
      if (!this.#recorded) return;
      this.#recorded();
      this.#recorded = void 0;
      await new Promise((resolve) => process.nextTick(resolve));
    }
    /** Pi reports the end of a compaction a moment before it is idle. */
    async #settle() {
      await this.#loaded;
      for (let waited = 0; waited < TIDY_UP_MS && !this.#ctx.isIdle() && !this.#main.state.running; waited += 2)
        await (0, import_promises.setTimeout)(2);
    }
    #isFree() {
      return !this.#main.quitting && this.#ctx.isIdle() && !this.#ctx.hasPendingMessages() && performance.now() - this.#userSpokeAt > USER_FIRST_MS;
    }
  };

  // main-events.ts
  var exitCode;
  function exitWith(code) {
    if (exitCode === void 0) process.once("exit", () => process.exitCode = exitCode);
    exitCode = code;
  }
  async function awaitQuiet(engine, signal) {
    const code = await engine.callAcrossRestarts({ op: "await_quiet" }, signal).catch(() => 1);
    if (code !== null && !signal?.aborted) exitWith(code);
  }
  function forwardEvents(pi, engine, main, wakes, workers) {
    let compacted = false;
    pi.on("input", async ({ text, images, source, streamingBehavior }, ctx) => {
      const prompt = {
        text,
        has_images: (images?.length ?? 0) > 0,
        from_user: source !== "extension" || main.relayed.delete(text),
        queued: streamingBehavior ?? null
      };
      wakes.userSpoke(true);
      const outcome = await engine.call({ op: "receive", prompt }).catch(() => void 0);
      wakes.userSpoke(outcome?.action !== "handled");
      if (outcome?.action === "handled" && !ctx.hasUI) await awaitQuiet(engine);
      return outcome;
    });
    pi.on("before_agent_start", async ({ messageType, systemPromptOptions }) => {
      endRun();
      const automatic = messageType === "custom";
      Object.assign(main.state, { running: true, automatic });
      main.last = void 0;
      main.interrupted = false;
      compacted = false;
      workers.inherit(systemPromptOptions, true);
      const [setup] = await Promise.all([
        engine.callAcrossRestarts({ op: "begin_run", automatic }),
        addResources(engine, systemPromptOptions)
      ]).catch(() => []);
      for (const { name, text } of setup?.sections ?? []) systemPromptOptions.sections[name] = text;
      return setup?.context ? { message: customMessage(setup.context) } : void 0;
    });
    pi.on("message_end", ({ message }) => {
      if (message.role !== "assistant" || message.stopReason === "error" || message.stopReason === "aborted") return;
      const calls = message.content.filter((block) => block.type === "toolCall");
      engine.note({
        op: "responded",
        text: textOf(message),
        calls: calls.map(({ id, name, arguments: input }) => ({ id, tool: name, input }))
      });
    });
    pi.on("tool_execution_end", ({ toolCallId, parentToolCallId, isError, result }) => {
      if (main.lender.isLoan(parentToolCallId)) return;
      engine.note({ op: "call_ended", agent: MAIN, call_id: toolCallId, succeeded: !isError, output: outputOf(result) });
    });
    pi.on("session_info_changed", ({ name }) => engine.note({ op: "titled", title: name ?? "" }));
    pi.on("session_tree", () => engine.note({ op: "branch_changed", pointers: main.pointers() }));
    let settled;
    const endRun = (ending) => {
      if (settled) engine.note({ op: "settled", ...settled, ...ending && { ending } });
      settled = void 0;
    };
    pi.on("agent_settled", async ({ aborted }, ctx) => {
      main.state.running = false;
      settled = {
        ending: aborted ? { kind: main.interrupted ? "interrupted" : "aborted" } : endingOf2(main, ctx),
        context_used: contextUsed(compacted ? void 0 : main.last?.message, ctx)
      };
      if (aborted && ctx.hasUI) return void setImmediate(endRun);
      endRun();
      if (ctx.hasUI) return;
      const woken = new AbortController();
      wakes.onSent = () => woken.abort();
      await awaitQuiet(engine, woken.signal);
    });
    pi.on("session_shutdown", () => void (settled = void 0));
    const endCompaction = (succeeded) => {
      endRun({ kind: "preempted" });
      compacted = true;
      main.state.compacting = false;
      engine.note({ op: "compaction_ended", succeeded });
    };
    const compaction = (reason, tokens) => ({
      reason,
      automatic: reason !== "manual" || wakes.compacting,
      tokens: Math.round(tokens)
    });
    pi.on("session_before_compact", async ({ reason, preparation, signal }) => {
      main.state.compacting = true;
      endRun({ kind: "preempted" });
      await engine.call({ op: "before_compaction", compaction: compaction(reason, preparation.tokensBefore) }, signal).catch(() => {
      });
    });
    pi.on("session_compact", async ({ reason, willRetry }, ctx) => {
      const tokens = ctx.sessionManager.buildSessionProjection().messages.reduce((sum, message) => sum + (0, import_pi_coding_agent7.estimateTokens)(message), 0);
      const restatement = await engine.call({ op: "compacted", compaction: compaction(reason, tokens) }).catch(() => null);
      const goesOn = main.state.running && (willRetry || main.last?.message.stopReason === "toolUse");
      if (restatement) wakes.send(restatement, goesOn ? { deliverAs: "steer" } : { triggerTurn: false });
      endCompaction(true);
    });
    pi.on("session_compact_failed", () => endCompaction(false));
  }
  function contextUsed(last, ctx) {
    const [tokens, window] = [
      last?.stopReason === "stop" ? (0, import_pi_coding_agent7.calculateContextTokens)(last.usage) : 0,
      ctx.model?.contextWindow
    ];
    if (tokens > 0 && window) return tokens / window;
    const percent = ctx.getContextUsage()?.percent ?? null;
    return percent === null ? null : percent / 100;
  }
  function endingOf2({ last }, ctx) {
    if (!last?.fault) return { kind: "completed" };
    return { kind: "failed", fault: last.fault, overflow: (0, import_pi_ai2.isContextOverflow)(last.message, ctx.model?.contextWindow) };
  }

  // offers.ts
  var import_node_crypto2 = __require("node:crypto");
  var registered = /* @__PURE__ */ new WeakSet();
  function registerOffers(pi, { ui }, engine, main, hello, commanded) {
    if (registered.has(pi)) return;
    registered.add(pi);
    for (const tool of hello.tools) registerTool(pi, engine, main, tool);
    main.addTools([]);
    for (const command of hello.commands) registerCommand(pi, engine, main, command, commanded);
    ui.addAutocompleteProvider((usual) => argumentsFirst(usual, hello.commands));
  }
  function argumentsFirst(usual, commands) {
    return {
      triggerCharacters: usual.triggerCharacters,
      applyCompletion: usual.applyCompletion.bind(usual),
      shouldTriggerFileCompletion: (lines, row, column) => isOurs(lines[row], commands) || (usual.shouldTriggerFileCompletion?.(lines, row, column) ?? true),
      async getSuggestions(lines, row, column, options) {
        const ours = options.force && isOurs(lines[row], commands) && await usual.getSuggestions(lines, row, column, { ...options, force: false });
        return ours || usual.getSuggestions(lines, row, column, options);
      }
    };
  }
  var isOurs = (line, commands) => commands.some(({ name }) => line?.startsWith(`/${name} `));
  function registerTool(pi, engine, main, { name, description, parameters, deferred, sequential }) {
    main.lender.keep(name);
    pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      defaultActive: !deferred,
      executionMode: sequential ? "sequential" : "parallel",
      async execute(id, input, signal, onUpdate, ctx) {
        main.lender.called(id, ctx);
        const key = (0, import_node_crypto2.randomUUID)();
        main.progress.set(key, onUpdate);
        try {
          const output = await engine.callAcrossRestarts(
            { op: "run_tool", key, call: { id, tool: name, input } },
            signal
          );
          return {
            content: [{ type: "text", text: output.text }],
            details: void 0,
            isError: output.is_error,
            terminate: output.ends_run
          };
        } finally {
          main.progress.delete(key);
        }
      }
    });
  }
  function registerCommand(pi, engine, main, spec, commanded) {
    const { name, description, shortcut } = spec;
    if (shortcut) {
      const handler = () => void engine.call({ op: "run_command", name, arguments: "" }).catch((error) => main.notify("error", reasonOf(error)));
      pi.registerShortcut(shortcut, { description, handler });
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
          if (!ctx.hasUI) await awaitQuiet(engine).then(() => ctx.waitForIdle());
        } catch (error) {
          main.notify("error", reasonOf(error));
          if (!ctx.hasUI) exitWith(1);
        }
      }
    });
  }

  // orders.ts
  var handlers = {
    catalog: (_order, { main }) => main.catalog(),
    open: (order, { workers, link }) => workers.open(order, link),
    prompt: ({ agent, text }, { main, workers }) => (agent === MAIN ? main : workers.get(agent)).prompt(text),
    steer: ({ agent, text }, { main, workers }) => (agent === MAIN ? main : workers.get(agent)).steer(text),
    close: ({ agent }, { workers }) => workers.close(agent),
    notify: ({ level, text }, { main }) => main.notify(level, text),
    set_status: ({ key, text }, { main }) => main.setStatus(key, text),
    show_progress: ({ key, text }, { main }) => main.showProgress(key, text),
    ask: ({ question }, { dialogs, link, signal }) => dialogs.ask(question, link, signal),
    draw: ({ surface, place, lines }, { surfaces, link }) => surfaces.draw(surface, place, lines, link),
    erase: ({ surface }, { surfaces }) => surfaces.erase(surface),
    dress_editor: ({ look }, { editor }) => editor.dress(look),
    editor_state: (_order, { editor }) => editor.state(),
    alert: ({ sequence }) => void process.stdout.write(sequence),
    other_extensions: (_order, { main }) => main.otherExtensions(),
    wake: ({ ids, messages }, { wakes }) => wakes.wake(ids, messages),
    delivered: ({ ids }, { wakes }) => wakes.delivered(ids),
    compact: ({ instructions }, { wakes }) => wakes.compact(instructions),
    add_context: ({ message }, { wakes }) => wakes.send(message, { triggerTurn: false }),
    interrupt: (_order, { main }) => main.interrupt(),
    emit: ({ channel, data }, { main }) => main.emit(channel, data),
    lendable_tools: (_order, { main }) => main.lender.names(),
    quit: (_order, { main }) => main.quit(),
    reopen: (_order, { main }) => main.reopen(),
    point: ({ topic, revision }, { main }) => main.point(topic, revision),
    pointers: (_, { main }) => main.pointers(),
    peer_entry: ({ entry_type }, { main }) => main.entries(entry_type).at(-1) ?? null,
    add_tools: ({ names }, { main }) => main.addTools(names),
    add_usage: ({ agent, model, usage }, { main }) => main.addUsage(agent, model, usage)
  };
  function carryOut(order, hands) {
    return handlers[order.op](order, hands);
  }

  // keys.ts
  var import_pi_coding_agent8 = __require("@earendil-works/pi-coding-agent");
  var import_pi_tui5 = __require("@earendil-works/pi-tui");
  var BOUND = [
    ["up", "tui.select.up"],
    ["down", "tui.select.down"],
    ["page_up", "tui.select.pageUp"],
    ["page_down", "tui.select.pageDown"],
    ["confirm", "tui.select.confirm"],
    ["cancel", "tui.select.cancel"]
  ];
  var FIXED = ["home", "end", "tab"];
  function keyOf(data) {
    const char = (0, import_pi_tui5.decodePrintableKey)(data) ?? data;
    return BOUND.find(([, binding]) => (0, import_pi_tui5.getKeybindings)().matches(data, binding))?.[0] ?? FIXED.find((key) => (0, import_pi_tui5.matchesKey)(data, key)) ?? (new RegExp("^\\P{C}$", "u").test(char) ? { char } : "other");
  }
  function keyNames() {
    const bindings = [...BOUND, ["expand", "app.tools.expand"]];
    return Object.fromEntries(bindings.map(([name, binding]) => [name, (0, import_pi_coding_agent8.keyText)(binding)]));
  }

  // surfaces.ts
  var Surfaces = class {
    #ctx;
    #open = /* @__PURE__ */ new Map();
    #link;
    #reported = "";
    #isAsking = false;
    constructor(pi, ctx) {
      this.#ctx = ctx;
      pi.on("ui_prompt_start", () => void (this.#isAsking = true));
      pi.on("ui_prompt_end", () => void (this.#isAsking = false));
    }
    viewport() {
      if (this.#ctx.mode !== "tui") return null;
      return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24, keys: keyNames() };
    }
    draw(id, place, lines, link) {
      let surface = this.#open.get(id);
      if (!surface) {
        surface = new Surface(place, {
          pressed: (key) => link.note({ op: "pressed", surface: id, key }),
          isAsking: () => this.#isAsking
        });
        this.#open.set(id, surface);
        surface.mount(this.#ctx, `reins-${id}`);
        this.#follow(link);
      }
      surface.show(lines);
    }
    erase(id) {
      this.#open.get(id)?.unmount();
      this.#open.delete(id);
    }
    /** Their engine has gone, and nothing would answer their keys. */
    eraseAll() {
      process.stdout.off("resize", this.#report);
      this.#link = void 0;
      for (const id of this.#open.keys()) this.erase(id);
    }
    #follow(link) {
      if (!this.#link) process.stdout.on("resize", this.#report);
      this.#link = link;
      this.#report();
    }
    #report = () => {
      const viewport = this.viewport();
      if (!viewport || JSON.stringify(viewport) === this.#reported) return;
      this.#reported = JSON.stringify(viewport);
      this.#link?.note({ op: "resized", viewport });
    };
  };
  var Surface = class {
    /** Pi sets this. */
    focused = false;
    /** Else Pi's transcript takes the page keys. */
    capturesViewportInput = true;
    #place;
    #around;
    #picture = new Picture();
    #screen;
    #remove;
    constructor(place, around) {
      this.#place = place;
      this.#around = around;
    }
    mount({ ui }, name) {
      const attach = (tui, theme, remove) => {
        this.#screen = { tui, theme };
        this.#remove = remove;
        return this;
      };
      if (this.#place === "live" || this.#place === "footer") {
        const placement = this.#place === "live" ? "aboveEditor" : "belowEditor";
        return ui.setWidget(name, (tui, theme) => attach(tui, theme, () => ui.setWidget(name, void 0)), { placement });
      }
      const options = this.#place === "full" ? { overlay: true, overlayOptions: { width: "100%", maxHeight: "100%", anchor: "top-left" } } : { blocked: { kind: "question", message: "reins has a question" } };
      ui.custom((tui, theme, _keybindings, done) => attach(tui, theme, done), options).catch(
        () => this.#around.pressed("cancel")
      );
    }
    unmount() {
      this.#remove?.();
    }
    /** Pi calls this when it removes the surface by itself too, as it does for a reload. */
    dispose() {
      this.#remove = void 0;
    }
    show(lines) {
      this.#picture.set(lines);
      this.#screen?.tui.requestRender();
    }
    render(width) {
      if (!this.#screen || this.#place === "full" && !this.focused) return [];
      const rows = this.#picture.render(width, this.#screen.theme);
      return this.#place === "live" && this.#around.isAsking() ? rows.slice(0, 1) : rows;
    }
    invalidate() {
      this.#picture.invalidate();
    }
    handleInput(data) {
      this.#around.pressed(keyOf(data));
    }
    handleMouse({ wheelDelta }) {
      if (!wheelDelta || !this.focused) return void 0;
      this.#around.pressed({ wheel: Math.round(wheelDelta) });
      return { handled: true };
    }
  };

  // workers.ts
  var import_node_v8 = __require("node:v8");
  var import_pi_coding_agent11 = __require("@earendil-works/pi-coding-agent");

  // worker.ts
  var import_pi_coding_agent10 = __require("@earendil-works/pi-coding-agent");

  // worker-prompt.ts
  var import_pi_coding_agent9 = __require("@earendil-works/pi-coding-agent");
  var VARIABLE = /\$\{(base_prompt|agents_md|skills)\}/g;
  var WorkerPrompt = class {
    #spec;
    #parts;
    constructor(spec, inherited) {
      this.#spec = spec;
      const skills = inherited.skills?.filter(({ name }) => spec.skills?.includes(name) ?? true);
      this.#parts = spec.bare ? {} : { ...inherited, skills };
    }
    /** The part of a resource loader that a session uses. */
    loader() {
      const extensions = { extensions: [], errors: [], runtime: (0, import_pi_coding_agent9.createExtensionRuntime)() };
      const loader = {
        getExtensions: () => extensions,
        getSkills: () => ({ skills: this.#parts.skills ?? [], diagnostics: [] }),
        getPrompts: () => ({ prompts: [], diagnostics: [] }),
        getAgentsFiles: () => ({ agentsFiles: this.#parts.contextFiles ?? [] }),
        getSystemPrompt: () => this.#parts.customPrompt,
        getAppendSystemPrompt: () => [this.#parts.appendSystemPrompt ?? "", this.#spec.instructions].filter(Boolean)
      };
      return loader;
    }
    /** Puts the type's own prompt, if it has one, in place of the one that `session` was made with. */
    customise(session) {
      const template = this.#spec.system_prompt;
      if (template === null) return;
      const { contextFiles = [], skills = [] } = this.#parts;
      const values = {
        base_prompt: () => session.systemPrompt,
        agents_md: () => contextFiles.map(({ content }) => content).join("\n\n"),
        skills: () => (0, import_pi_coding_agent9.formatSkillsForPrompt)(skills).trim()
      };
      const used = new Set([...template.matchAll(VARIABLE)].map(([, name]) => name));
      const unless = (name, part) => used.has(name) || used.has("base_prompt") ? [] : part;
      const customPrompt = template.replace(VARIABLE, (whole2, name) => values[name]?.() ?? whole2);
      this.#parts = { customPrompt, contextFiles: unless("agents_md", contextFiles), skills: unless("skills", skills) };
      if (used.has("base_prompt")) this.#spec.instructions = "";
      session.setActiveToolsByName(session.getActiveToolNames());
    }
  };

  // worker.ts
  var ABORT_LIMIT_MS = 5e3;
  var Worker = class {
    #session;
    #closed = false;
    #last;
    #writing;
    #lastText = "";
    async open({ agent, spec, cwd, unanswered }, link, { ctx, settings, prompt: inherited, lender }) {
      if (this.#closed) throw new Error(`${agent} was closed before it started`);
      const prompt = new WorkerPrompt(spec, inherited);
      const { provider, id } = spec.model.model;
      const model = ctx.modelRegistry.find(provider, id);
      if (!model) throw new Error(`Pi has no model ${provider}/${id}`);
      const [sessionManager, history] = openTranscript(spec, cwd, unanswered, ctx);
      const writing = (message) => void (this.#writing = message);
      const { session } = await (0, import_pi_coding_agent10.createAgentSession)({
        cwd,
        // A session would route a virtual model through a private API. The registry does it for us instead.
        model: model.api === "pi-virtual" ? { ...model, api: "reins-routed" } : model,
        ...spec.model.thinking && { thinkingLevel: spec.model.thinking },
        modelRuntime: gatedRuntime(ctx.modelRegistry, model, sessionManager.getSessionId(), {
          agent,
          link,
          writing,
          silenceMs: settings.getHttpIdleTimeoutMs()
        }),
        settingsManager: settings,
        sessionManager,
        tools: [...spec.tools, ...spec.offered.map(({ name }) => name)],
        customTools: [...lender.lend(spec.tools), ...spec.offered.map((tool) => engineTool(tool, agent, link))],
        resourceLoader: prompt.loader()
      });
      prompt.customise(session);
      const gate = new CallGate(link, agent);
      const piAfterToolCall = session.agent.afterToolCall;
      session.agent.beforeToolCall = ({ toolCall, args }, signal) => gate.check(toolCall.id, toolCall.name, args, signal);
      session.agent.afterToolCall = async (call, signal) => await gate.review(call.toolCall.id, call.result.content) ?? piAfterToolCall?.(call, signal);
      session.subscribe((event) => {
        if (event.type === "tool_execution_end") {
          link.note({
            op: "call_ended",
            agent,
            call_id: event.toolCallId,
            succeeded: !event.isError,
            output: outputOf(event.result)
          });
        } else if (event.type === "message_end" && event.message.role === "assistant") {
          this.#last = event.message;
          this.#lastText = textOf(event.message).trim() || textOf(this.#writing).trim() || this.#lastText;
          this.#writing = void 0;
        }
      });
      this.#session = session;
      if (this.#closed) await this.close();
      return history;
    }
    async prompt(text) {
      if (!this.#session) throw new Error("it is not open");
      this.#last = void 0;
      await this.#session.prompt(text, { expandPromptTemplates: false });
      return replyOf(this.#last);
    }
    steer(text) {
      if (!this.#session?.isStreaming) throw new Error("it is not working just now");
      this.#session.agent.steer({ role: "user", content: [{ type: "text", text }], timestamp: Date.now() });
    }
    async close() {
      this.#closed = true;
      const session = this.#session;
      this.#session = void 0;
      if (session && !session.isIdle) {
        await new Promise((resolve) => {
          setTimeout(resolve, ABORT_LIMIT_MS).unref();
          session.abort().then(resolve, resolve);
        });
      }
      session?.dispose();
      return this.#lastText;
    }
  };
  function engineTool({ name, description, parameters }, agent, link) {
    return {
      name,
      label: name,
      description,
      parameters,
      async execute(id, input, signal) {
        const call = { id, tool: name, input };
        const text = await link.call({ op: "run_worker_tool", agent, call }, signal);
        return { content: [{ type: "text", text }], details: void 0 };
      }
    };
  }
  function gatedRuntime(registry, model, sessionId, who) {
    const runtime = {
      streamSimple: (_model, context, options = {}) => gatedStream(who, {
        model,
        context,
        options,
        purpose: options.sessionId === sessionId ? "turn" : "summary",
        send: (attempt2) => registry.streamSimple(model, context, attempt2)
      }),
      hasConfiguredAuth: () => true,
      isUsingOAuth: () => registry.isUsingOAuth(model),
      getModel: (provider, id) => registry.find(provider, id),
      getAvailableSnapshot: () => registry.getAvailable()
    };
    return runtime;
  }

  // workers.ts
  var Workers = class {
    #pi;
    #ctx;
    #lender;
    #open = /* @__PURE__ */ new Map();
    #inherited;
    #surroundings;
    #turn = Promise.resolve();
    constructor(pi, ctx, lender) {
      this.#pi = pi;
      this.#ctx = ctx;
      this.#lender = lender;
    }
    /** Workers get the main session's skills and instruction files, with no second scan. A run's include the engine's. */
    inherit(prompt, ofRun) {
      this.#inherited = { prompt, ofRun };
      this.#surroundings = void 0;
    }
    open(order, link) {
      const registered2 = new Set(this.#pi.getAllTools().map(({ name }) => name));
      order.spec.tools = order.spec.tools.filter((name) => registered2.has(name));
      if (!order.lent) order.spec.offered = order.spec.offered.filter(({ name }) => registered2.has(name));
      const worker = new Worker();
      if (this.#open.size === 0) keepHeapSmall(true);
      this.#open.set(order.agent, worker);
      const surroundings = this.#surroundings ??= this.#gatherSurroundings(link);
      const opened = this.#turn.then(async () => {
        const own = order.lent && { prompt: await discover(order.cwd, false) };
        return worker.open(order, link, { ...await surroundings, ...own });
      });
      this.#turn = opened.catch(() => {
      }).then(() => new Promise((resolve) => setImmediate(resolve)));
      return opened;
    }
    get(agent) {
      const worker = this.#open.get(agent);
      if (!worker) throw new Error(`${agent} is not running`);
      return worker;
    }
    async close(agent) {
      const worker = this.#open.get(agent);
      if (this.#open.delete(agent) && this.#open.size === 0) {
        this.#surroundings = void 0;
        keepHeapSmall(false);
      }
      return await worker?.close() ?? "";
    }
    async closeAll() {
      await Promise.allSettled([...this.#open.keys()].map((agent) => this.close(agent)));
    }
    async #gatherSurroundings(link) {
      const { retry, shellCommandPrefix, ...unchanged } = this.#pi.getSettings();
      const settings = import_pi_coding_agent11.SettingsManager.inMemory({
        ...unchanged,
        // The engine owns retries, and a worker is never idle for long enough to need its cache warmed.
        retry: { ...retry, enabled: false },
        cacheWarming: "off",
        // With a trap set, bash does not exec its last command: a shell with the worker's mark leads the group to the end.
        shellCommandPrefix: ["trap : EXIT", shellCommandPrefix ?? []].flat().join("\n")
      });
      const inherited = this.#inherited;
      const prompt = { ...inherited?.prompt ?? await discover(this.#ctx.cwd, this.#ctx.isProjectTrusted()) };
      if (!inherited?.ofRun) await addResources(link, prompt);
      return { ctx: this.#ctx, settings, prompt, lender: this.#lender };
    }
  };
  async function discover(cwd, projectTrusted) {
    const agentDir = (0, import_pi_coding_agent11.getAgentDir)();
    const settingsManager = import_pi_coding_agent11.SettingsManager.create(cwd, agentDir, { projectTrusted });
    const loader = new import_pi_coding_agent11.DefaultResourceLoader({
      cwd,
      agentDir,
      settingsManager,
      noExtensions: true,
      noThemes: true,
      noPromptTemplates: true
    });
    await loader.reload();
    return {
      cwd,
      skills: loader.getSkills().skills,
      contextFiles: loader.getAgentsFiles().agentsFiles,
      customPrompt: loader.getSystemPrompt(),
      appendSystemPrompt: loader.getAppendSystemPrompt().join("\n\n")
    };
  }
  function keepHeapSmall(small) {
    if (process.versions.bun) return;
    (0, import_node_v8.setFlagsFromString)(`--semi-space-growth-factor=${small ? 1 : 2}`);
    (0, import_node_v8.setFlagsFromString)(`--incremental-marking-hard-trigger=${small ? 20 : 0}`);
  }

  // extension.ts
  function reins(pi) {
    const cards = new Cards(pi);
    showDocuments(pi);
    pi.on("session_start", async (event, ctx) => {
      const session = ctx.sessionManager.getSessionId();
      if (processState.served.has(session)) return;
      processState.served.add(session);
      pi.on("session_shutdown", () => void processState.served.delete(session));
      await serve(pi, ctx, cards, event.reason === "reload");
    });
  }
  async function serve(pi, ctx, cards, reloaded) {
    const main = new MainSession(pi, ctx);
    const workers = new Workers(pi, ctx, main.lender);
    const [wakes, dialogs] = [new Wakes(pi, ctx, main), new Dialogs(pi, ctx)];
    const [surfaces, editor] = [new Surfaces(pi, ctx), new EditorFrame(pi, ctx)];
    const trust = trustOf(ctx);
    const engine = new Engine(reloaded ? "restarted" : "opened", {
      session: () => ({
        pi_version: import_pi_coding_agent12.VERSION,
        session: ctx.sessionManager.getSessionId(),
        cwd: ctx.cwd,
        agent_dir: (0, import_pi_coding_agent12.getAgentDir)(),
        session_file: ctx.sessionManager.getSessionFile() ?? null,
        is_new: !ctx.sessionManager.getBranch().some(({ type }) => type === "message"),
        title: pi.getSessionName() ?? "",
        parent_file: ctx.sessionManager.getHeader()?.parentSession ?? null,
        has_ui: ctx.hasUI,
        viewport: surfaces.viewport(),
        trust,
        main: main.state,
        pointers: main.pointers()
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
      }
    });
    forwardEvents(pi, engine, main, wakes, workers);
    offerSkills(pi, engine);
    gateMainSession(pi, engine, main);
    const askToLeave = async () => ({
      cancel: !await engine.call({ op: "may_leave" }).catch(() => true)
    });
    pi.on("session_before_switch", askToLeave);
    pi.on("session_before_fork", askToLeave);
    let hungUp = false;
    const noteHangup = () => void (hungUp = true);
    process.prependListener("SIGHUP", noteHangup);
    pi.on("session_shutdown", ({ reason }) => {
      process.off("SIGHUP", noteHangup);
      return engine.stop(hungUp ? "hangup" : reason === "quit" || reason === "reload" ? reason : "switch");
    });
    await engine.link().catch((error) => main.notify("error", reasonOf(error)));
  }
  function trustOf(ctx) {
    const hadProtectedFiles = processState.hadProtectedFiles[ctx.cwd] ??= (0, import_pi_coding_agent12.hasTrustRequiringProjectResources)(ctx.cwd);
    return {
      flag: ctx.isProjectTrusted(),
      has_protected_files: hadProtectedFiles,
      approve_given: flags.projectTrustOverride === true
    };
  }
  return __toCommonJS(extension_exports);
})();
return extension.default;
};
