// Sends the rounds of a plan through one door, and injects their events.
//
// A door has `submit(call)`, `cancel(number)` and `close()`. `reload()` resolves to the cause if it
// fails, and `work()` to 0 once the door is idle. `roots()` are the processes that it started, and
// `lasting()` those whose growth counts. `troubles` says what it can bear, and `events` may add
// kinds of its own.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Checker } from './checker.mjs';
import { Code } from './code.mjs';
import { drawRounds, randomSource } from './plan.mjs';
import { descriptorsOf, familyOf, isAlive, memoryOf, stop } from './processes.mjs';

/** In a shorter run, memory is still warming up. */
const CALLS_TO_JUDGE_MEMORY = 200_000;

const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);

export class Storm {
  /** How often each kind of trouble struck. */
  injected = {};
  #door;
  #ledger;
  #ledgerRead = 0;
  #patience;
  #lastProgress = 0;
  #onSettled = () => {};
  /** Changes of the code happen one at a time. */
  #codeIsFree = Promise.resolve();

  /** `patience` is the time without any outcome after which a call counts as lost. */
  constructor(scene, { tasks, calls, seed, patience = 60_000 }) {
    Object.assign(this, { scene, calls, seed, checker: new Checker(calls) });
    this.code = new Code(tasks, scene.folder);
    this.env = { LEDGER: join(scene.folder, 'ledger') };
    this.#patience = patience;
  }

  /** For the door to call. */
  settle(number, outcome, text) {
    this.#lastProgress = Date.now();
    if (this.checker.settled(number, outcome, text)) this.#onSettled();
  }

  /** Runs `action` when no other change of the code is under way. */
  withCode(action) {
    return (this.#codeIsFree = this.#codeIsFree.then(action));
  }

  #events = {
    stop: (random) => {
      const victim = random.pick(this.#door.roots().flatMap(familyOf));
      return stop(victim, random.pick([1, 5, 20, 150]));
    },
    edit: () => this.withCode(() => this.code.edit()),
    reload: () =>
      this.withCode(async () => {
        this.code.edit();
        this.checker.reloading(this.code.generation);
        this.checker.reloaded(await this.#door.reload());
      }),
  };

  #count(kind) {
    this.injected[kind] = (this.injected[kind] ?? 0) + 1;
  }

  async #strike({ kind, seed }) {
    this.#count(kind);
    try {
      await (this.#events[kind] ?? this.#door.events[kind])(randomSource(seed));
    } catch (error) {
      this.checker.faults.push(`a ${kind} failed: ${error.message}`);
    }
  }

  /** Waits for `promise` as long as calls keep settling. */
  async #await(what, promise) {
    let timer;
    this.#lastProgress = Date.now();
    const stalled = new Promise((resolve) => {
      timer = setInterval(() => {
        if (Date.now() - this.#lastProgress > this.#patience) resolve(true);
      }, 250);
    });
    if (
      await Promise.race([promise.then(() => false), stalled]).finally(() => clearInterval(timer))
    )
      this.checker.faults.push(`waited in vain for ${what}`);
  }

  async #play({ window, calls, events }) {
    const { checker } = this;
    const cancels = new Map();
    const strikes = [];
    let [submitted, settled] = [0, 0];
    const cancelDue = () => {
      for (const number of cancels.get(submitted + settled) ?? []) {
        if (!checker.isPending(number)) continue;
        this.#count('cancel');
        checker.cancelled(number);
        this.#door.cancel(number);
      }
    };
    const submit = (call) => {
      if (call.task in this.#door.troubles) this.#count(call.task);
      checker.submitted(call);
      this.#door.submit(call);
      const due = ++submitted + settled + call.cancelAfter;
      if (call.cancelAfter >= 0) cancels.set(due, [...(cancels.get(due) ?? []), call.number]);
      cancelDue();
    };
    const allSettled = new Promise((resolve) => {
      const advance = () => {
        while (submitted < calls.length && submitted - settled < window) submit(calls[submitted]);
        for (const event of events) if (event.after === settled) strikes.push(this.#strike(event));
        if (settled === calls.length) resolve();
      };
      this.#onSettled = () => {
        settled++;
        cancelDue();
        advance();
      };
      advance();
    });
    await this.#await('calls to settle', allSettled);
    await this.#await('events to end', Promise.all(strikes));
  }

  async #untilIdle() {
    while (this.checker.faults.length === 0 && (await this.#door.work()) !== 0) await sleep(5);
  }

  #readLedger() {
    const numbers = new Uint32Array((fstatSync(this.#ledger).size - this.#ledgerRead) >> 2);
    if (numbers.length > 0) readSync(this.#ledger, numbers, { position: this.#ledgerRead });
    this.#ledgerRead += numbers.byteLength;
    this.checker.ran(numbers);
  }

  async #close() {
    const family = this.#door.roots().flatMap(familyOf);
    await this.#door.close();
    while (this.checker.faults.length === 0 && family.some(isAlive)) await sleep(5);
  }

  /** Stops after the first round that has a fault. */
  async run(door) {
    const { checker } = this;
    this.#door = door;
    this.#ledger = openSync(this.env.LEDGER, 'a+');
    const [memory, descriptors] = [[], []];
    for (const round of drawRounds(this.seed, this.calls, door)) {
      await this.#play(round);
      await this.#await('the door to be idle', this.#untilIdle());
      this.#readLedger();
      checker.endRound();
      memory.push(sum(door.lasting(), memoryOf));
      descriptors.push(sum(door.lasting(), descriptorsOf));
      if (checker.faults.length === 0) continue;
      const events = round.events.map(({ kind, after }) => `${kind} after ${after}`).join(', ');
      checker.faults.unshift(
        `in the round from call ${round.calls[0].number}, with ${round.window} in flight ` +
          `and ${events || 'no events'}:`,
      );
      break;
    }
    if (checker.faults.length === 0) await this.#await('every process to end', this.#close());
    this.#readLedger();
    closeSync(this.#ledger);
    const slack = this.calls < CALLS_TO_JUDGE_MEMORY ? Infinity : door.memorySlack;
    return {
      faults: checker.faults,
      outcomes: checker.outcomes,
      injected: this.injected,
      memory: checker.judgeGrowth('memory', memory, slack),
      descriptors: checker.judgeGrowth('descriptors', descriptors, door.descriptorSlack ?? 8),
    };
  }
}
