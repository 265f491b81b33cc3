// Hands each of the engine's orders to the session that it is for.

import type { Dialogs } from "./dialogs.ts";
import type { EditorFrame } from "./editor.ts";
import type { Link } from "./link.ts";
import { MAIN } from "./main-gate.ts";
import type { MainSession } from "./main-session.ts";
import type { Surfaces } from "./surfaces.ts";
import type { Wakes } from "./wakes.ts";
import type { Order, OrderAnswers } from "./wire.ts";
import type { Workers } from "./workers.ts";

interface Hands {
  main: MainSession;
  wakes: Wakes;
  dialogs: Dialogs;
  surfaces: Surfaces;
  editor: EditorFrame;
  workers: Workers;
  link: Link;
  /** Fires if the engine withdraws the order. */
  signal: AbortSignal;
}

type Answer<Op> = Op extends keyof OrderAnswers ? OrderAnswers[Op] | Promise<OrderAnswers[Op]> : void;
type Handlers = { [O in Order as O["op"]]: (order: O, hands: Hands) => Answer<O["op"]> };

const handlers: Handlers = {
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
  add_usage: ({ agent, model, usage }, { main }) => main.addUsage(agent, model, usage),
};

export function carryOut(order: Order, hands: Hands): unknown {
  return (handlers[order.op] as (order: Order, hands: Hands) => unknown)(order, hands);
}
