// Hands each of the engine's orders to the session that it is for.

import type { Link } from "./link.ts";
import { MAIN } from "./main-gate.ts";
import type { MainSession } from "./main-session.ts";
import type { Order, OrderAnswers } from "./wire.ts";
import type { Workers } from "./workers.ts";

interface Hands {
  main: MainSession;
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
  select: ({ title, options }, { main, signal }) => main.select(title, options, signal),
  wake: ({ topic, text }, { main }) => main.wake(topic, text),
  add_tools: ({ names }, { main }) => main.addTools(names),
  add_usage: ({ agent, model, usage }, { main }) => main.addUsage(agent, model, usage),
};

export function carryOut(order: Order, hands: Hands): unknown {
  return (handlers[order.op] as (order: Order, hands: Hands) => unknown)(order, hands);
}
