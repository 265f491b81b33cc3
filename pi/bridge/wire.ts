// Generated from pi/src/wire.rs by `REINS_UPDATE=1 cargo test -p reins-pi`.

export type AgentId = string;

export type Card = { "kind": "call", tool: string, input: JsonValue, } | { "kind": "result", text: string, is_error: boolean, } | { "kind": "message", topic: string, text: string, };

export type Catalog = {
/**
 * What the main session runs on.
 */
primary: ModelChoice | null, available: Array<ModelInfo>, };

export type CommandSpec = { name: string, description: string,
/**
 * A key, such as `ctrl+shift+t`, that runs it with no arguments.
 */
shortcut: string | null, };

export type Compaction = {
/**
 * The host's word: `manual`, `threshold` or `overflow`.
 */
reason: string,
/**
 * False only when the user asked for it.
 */
automatic: boolean,
/**
 * The size of the conversation: as it is before, and as estimated after.
 */
tokens: number, };

export type EditorLook = { style: EditorStyle, badge: Line, spinner: Array<string>, tick_ms: number, shows_model: boolean,
/**
 * How many of the latest renders to time.
 */
timed_renders: number, };

export type EditorState = {
/**
 * Another extension's editor is in place, and is left there.
 */
is_foreign: boolean, render_ms: Array<number>, };

export type EditorStyle = "plain" | "boxed" | "compact";

export type Ending = { "kind": "finished" } | { "kind": "truncated" } | { "kind": "aborted" } | { "kind": "failed", error: string, };

export type Exit = "quit" | "hangup" | "reload" | "switch";

export type Extension = { path: string,
/**
 * Of two tools with one name, the host lists only the one that it uses.
 */
tools: Array<string>, commands: Array<string>, };

export type Fault = { message: string,
/**
 * WebSocket transports have no status or headers.
 */
status: number | null, retry_after: string | null, retry_after_ms: string | null,
/**
 * Whether Pi itself would try again.
 */
retryable: boolean, };

export type Frame<Body> = { "call": [number, Body] } | { "note": Body } | { "reply": [number, Body] } | { "fail": [number, string] } | { "cancel": number } | { "ping": null } | { "pong": null };

export type Hello = { tools: Array<ToolSpec>, commands: Array<CommandSpec>,
/**
 * Where this session's workers have their transcripts.
 */
transcripts: string, };

export type History = {
/**
 * How many user messages it has had.
 */
prompts: number,
/**
 * The final message, if the transcript ends with a whole one.
 */
answer: string | null, };

export type Interception = { "action": "continue" } | { "action": "transform", text: string, } | { "action": "handled" };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type Key = "up" | "down" | "page_up" | "page_down" | "confirm" | "cancel" | "home" | "end" | "tab" | { "wheel": number } | { "char": string } | "other";

export type KeyNames = { up: string, down: string, page_up: string, page_down: string, confirm: string, cancel: string, expand: string, };

export type Known = {
/**
 * Each skill's name and file.
 */
skills: Array<[string, string]>,
/**
 * `None` when the user has turned the loading of instruction files off.
 */
instruction_files: Array<string> | null,
/**
 * False when the user has turned the discovery of skills off.
 */
skills_enabled: boolean, };

export type Level = "info" | "lasting" | "warning" | "error";

export type Line = Array<Span>;

export type MainState = { running: boolean,
/**
 * Of the run under way, or else the last one.
 */
automatic: boolean, compacting: boolean, };

export type Message = {
/**
 * Such as `goal`. Views choose by it.
 */
topic: string, text: string,
/**
 * Whether the user sees it too.
 */
visible: boolean, };

export type ModelChoice = { model: ModelId, thinking: Thinking | null, };

export type ModelId = { provider: string, id: string, };

export type ModelInfo = { model: ModelId, context_window: number, takes_images: boolean,
/**
 * US dollars for a million input tokens plus a million output tokens. Negative when it varies.
 */
price: number, };

export type Order = { "op": "catalog" } | { "op": "open", agent: AgentId, spec: WorkerSpec, cwd: string,
/**
 * It works for another machine, and finds its own instruction files and skills from `cwd`.
 */
lent: boolean, unanswered: string, } | { "op": "prompt", agent: AgentId, text: string, } | { "op": "steer", agent: AgentId, text: string, } | { "op": "close", agent: AgentId, } | { "op": "notify", level: Level, text: string, } | { "op": "set_status", key: string, text: string | null, } | { "op": "show_progress", key: string, text: string, } | { "op": "ask", question: Question, } | { "op": "draw", surface: number, place: Place, lines: Array<Line>, } | { "op": "erase", surface: number, } | { "op": "dress_editor", look: EditorLook, } | { "op": "editor_state" } | { "op": "alert", sequence: string, } | { "op": "other_extensions" } | { "op": "wake", ids: Array<string>, messages: Array<Message>, } | { "op": "delivered", ids: Array<string>, } | { "op": "compact", instructions: string, } | { "op": "add_context", message: Message, } | { "op": "interrupt" } | { "op": "emit", channel: string, data: JsonValue, } | { "op": "lendable_tools" } | { "op": "quit" } | { "op": "reopen" } | { "op": "point", topic: string, revision: string, } | { "op": "pointers" } | { "op": "peer_entry", entry_type: string, } | { "op": "add_tools", names: Array<string>, } | { "op": "add_usage", agent: AgentId, model: ModelId, usage: Usage, };

export type OrderAnswers = { catalog: Catalog, open: History, prompt: Reply, close: string, lendable_tools: Array<string>, ask: string | null, editor_state: EditorState, other_extensions: Array<Extension>, wake: boolean, delivered: Array<string>, compact: boolean, pointers: { [key in string]: string }, peer_entry: JsonValue | null, };

export type PiTrust = {
/**
 * Pi's own flag, which is also set, unasked, for a folder with none of Pi's protected files.
 */
flag: boolean, has_protected_files: boolean, approve_given: boolean, };

export type Place = "live" | "footer" | "dialog" | "full";

export type Prompt = { text: string, has_images: boolean,
/**
 * False when an extension, or reins itself, sent it.
 */
from_user: boolean,
/**
 * Set when a run is under way.
 */
queued: Queued | null, };

export type Purpose = "turn" | "summary" | "warming";

export type Question = { "kind": "select", title: string, document: string | null, options: Array<string>, } | { "kind": "line", title: string, } | { "kind": "edit", title: string, text: string, };

export type Queued = "steer" | "followUp";

export type Reply = { ending: Ending,
/**
 * The text of the last message, which may be empty.
 */
text: string, };

export type Report = { "op": "start" } & Start | { "op": "check_call", agent: AgentId, call: ToolCall, } | { "op": "review_result", agent: AgentId, call: ToolCall, text: string, } | { "op": "call_ended", agent: AgentId, call_id: string, succeeded: boolean, output: string, } | { "op": "receive", prompt: Prompt, } | { "op": "begin_run", automatic: boolean, } | { "op": "responded", text: string, calls: Array<ToolCall>, } | { "op": "settled", ending: RunEnding, context_used: number | null, } | { "op": "resources", known: Known, } | { "op": "skill_files", known: Known, } | { "op": "titled", title: string, } | { "op": "before_compaction", compaction: Compaction, } | { "op": "compacted", compaction: Compaction, } | { "op": "compaction_ended", succeeded: boolean, } | { "op": "branch_changed", pointers: { [key in string]: string }, } | { "op": "request", ticket: number, agent: AgentId, model: ModelId, purpose: Purpose, } | { "op": "retry", ticket: number, usage: Usage, fault: Fault, } | { "op": "finish", ticket: number, usage: Usage, fault: Fault | null, } | { "op": "warmed", model: ModelId, usage: Usage, } | { "op": "run_tool", key: string, call: ToolCall, } | { "op": "run_worker_tool", agent: AgentId, call: ToolCall, } | { "op": "run_command", name: string, arguments: string, } | { "op": "complete", name: string, typed: string, } | { "op": "pressed", surface: number | null, key: Key, } | { "op": "resized", viewport: Viewport, } | { "op": "draw_card", card: Card, width: number, expanded: boolean, } | { "op": "await_quiet" } | { "op": "may_leave" } | { "op": "shut_down", exit: Exit, };

export type ReportAnswers = { start: Hello, check_call: Verdict, review_result: string, receive: Interception, begin_run: RunSetup, resources: Resources, skill_files: Array<string>, before_compaction: null, compacted: Message | null, request: null, retry: null, run_tool: ToolOutput, run_worker_tool: string, run_command: null, complete: Array<string>, draw_card: Array<Line> | null, await_quiet: number | null, may_leave: boolean, shut_down: null, };

export type Resources = {
/**
 * Each replaces the host's entry for the same file, or else is added.
 */
skills: Array<Skill>,
/**
 * The files of the host's skills that no agent is told of.
 */
dropped_skills: Array<string>,
/**
 * Each file's path and text, added after the host's own.
 */
instruction_files: Array<[string, string]>, };

export type Role = "text" | "accent" | "muted" | "dim" | "success" | "warning" | "error" | "border" | "borderMuted" | "toolTitle" | "toolOutput" | "mdHeading" | "mdCode";

export type RunEnding = { "kind": "completed" } | { "kind": "aborted" } | { "kind": "interrupted" } | { "kind": "preempted" } | { "kind": "failed", fault: Fault, overflow: boolean, };

export type RunSetup = { sections: Array<Section>, context: Message | null, };

export type Section = {
/**
 * Lower-case letters and underscores. It becomes the tag around the text.
 */
name: string, text: string, };

export type SessionId = string;

export type Skill = { name: string,
/**
 * All that the model is told of it in the listing.
 */
description: string, path: string,
/**
 * Left out of the listing.
 */
hidden: boolean, };

export type Span = { text: string, role: Role, bold?: boolean, struck?: boolean, };

export type Start = {
/**
 * Identifies the bridge's source, which must be this engine's own.
 */
bridge: string, pi_version: string, session: SessionId, cwd: string, agent_dir: string, session_file: string | null,
/**
 * The file of the session that this one was forked from.
 */
parent_file: string | null, reason: StartReason, is_new: boolean, title: string, has_ui: boolean,
/**
 * Set when Pi draws on a terminal.
 */
viewport: Viewport | null, trust: PiTrust, main: MainState, pointers: { [key in string]: string }, };

export type StartReason = "opened" | "restarted";

export type Thinking = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export type ToolCall = { id: string, tool: string, input: JsonValue, };

export type ToolOutput = { text: string, is_error: boolean,
/**
 * End the agent's run with this result, with no further request.
 */
ends_run: boolean, };

export type ToolSpec = { name: string, description: string, parameters: JsonValue,
/**
 * Left out of requests until [`Frontend::add_tools`](crate::Frontend::add_tools) names it.
 */
deferred: boolean,
/**
 * The calls of a response that holds this one are judged and run one by one, in order.
 */
sequential: boolean, };

export type Usage = { input: number, output: number, cache_read: number, cache_write: number,
/**
 * US dollars.
 */
cost: number,
/**
 * Some of it is a guess, because a provider reported nothing.
 */
estimated: boolean, };

export type Verdict = { "verdict": "allow" } | { "verdict": "review" } | { "verdict": "amend", arguments: { [key in string]: JsonValue }, } | { "verdict": "deny", reason: string, };

export type Viewport = { columns: number, rows: number, keys: KeyNames, };

export type WorkerSpec = {
/**
 * Continued if it exists.
 */
transcript: string, model: ModelChoice, tools: Array<string>,
/**
 * More tools, whose calls go to [`Door::run_tool`]. [`Seat::equip`] fills this in.
 */
offered: Array<ToolSpec>,
/**
 * Added to the system prompt.
 */
instructions: string,
/**
 * Start a new transcript from a copy of the main conversation.
 */
fork: boolean,
/**
 * Leave out the skills, instruction files and prompts that the main session has.
 */
bare: boolean,
/**
 * As in [`AgentType`](crate::resources::AgentType).
 */
system_prompt: string | null, skills: Array<string> | null, };
