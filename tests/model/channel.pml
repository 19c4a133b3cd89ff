/* The channel's protocol for claiming, cancelling, waking and a worker's death, as in src/channel,
 * src/worker/{turn,rest}.c and src/local. One statement here is one atomic operation there.
 *
 * The owner submits CALLS calls, may cancel the first, and may have a worker killed at any step.
 * Spin checks that no call runs twice, that a kill for a cancelled call hits no other, and that the
 * owner gets to its end, so that no call and no wake-up is lost. The patrol and dozing are left out
 * on purpose: the protocol must not need them.
 *
 * Each WITHOUT_ macro takes out one step, and then a check must fail. */

#define CALLS 2
#define WORKERS 2
#define NOBODY 255

mtype = { FREE, QUEUED, RUNNING, DONE, DOOMED };

/* Shared memory. Call i has slot i and place i in the ring. */
mtype phase[CALLS] = FREE;
byte holder[CALLS] = NOBODY;
byte head, tail;
bool asleep[WORKERS], doorbell[WORKERS];
bool owner_listening, owner_doorbell;
chan outbox[WORKERS] = [CALLS] of { byte };

/* The kernel, and the checker's own books. */
bool dead[WORKERS];
byte exited = NOBODY;
byte runs[CALLS], settled;
bool cancelled;

inline ring_owner() {
  if
  :: owner_listening -> owner_listening = false; owner_doorbell = true
  :: else
  fi
}

proctype worker(byte me) {
  byte call;
  bool mine, doomed;
  { do
  :: atomic { !doomed && head < tail -> call = head };
#ifdef WITHOUT_SLOT_BEFORE_HEAD
    atomic { if :: head == call -> head++ :: else fi };
#endif
#ifdef WITHOUT_ATOMIC_CLAIM
    mine = phase[call] == QUEUED;
    atomic { if :: mine -> phase[call] = RUNNING; holder[call] = me :: else fi };
#else
    atomic {
      mine = phase[call] == QUEUED;
      if :: mine -> phase[call] = RUNNING; holder[call] = me :: else fi
    };
#endif
    atomic { if :: head == call -> head++ :: else fi };
    if
    :: mine ->
      atomic { runs[call]++; assert(runs[call] == 1) };
      atomic {
#ifndef WITHOUT_DOOM
        doomed = phase[call] == DOOMED;
#endif
        phase[call] = DONE
      };
      atomic { outbox[me]!call; call = 0; mine = false };
      ring_owner()
    :: atomic { else -> call = 0 }
    fi
  :: !doomed && head == tail ->
    asleep[me] = true;
    if
#ifndef WITHOUT_WORKER_SECOND_LOOK
    :: head < tail
    :: else ->
#else
    :: true ->
#endif
end_asleep:
      doorbell[me]
    fi;
    asleep[me] = false;
    doorbell[me] = false
  :: doomed ->
end_doomed:
    false
  od } unless { dead[me] }
}

/* Takes one sleeper out of the set, and rings for it. */
inline summon() {
  if
  :: atomic { asleep[0] -> asleep[0] = false }; doorbell[0] = true
  :: else ->
    if
    :: atomic { asleep[1] -> asleep[1] = false }; doorbell[1] = true
    :: else
    fi
  fi
}

inline kill(victim) { atomic { dead[victim] = true; exited = victim } }

inline settle(call) {
  atomic { assert(!(settled >> call & 1)); settled = settled | 1 << call; holder[call] = NOBODY }
}

inline read_outbox(seat) {
  do
  :: atomic { nempty(outbox[seat]) -> outbox[seat]?call; settle(call); call = 0 }
  :: empty(outbox[seat]) -> break
  od
}

inline bury() {
  /* Nobody else changes what a dead worker has left, so this may be one step. */
  atomic {
    read_outbox(exited);
    for (call : 0 .. CALLS - 1) {
      if
      :: holder[call] == exited -> assert(!stopped || call == 0); settle(call)
      :: else
      fi
    };
    asleep[exited] = false;
    exited = NOBODY;
    call = 0
  };
#ifndef WITHOUT_SUMMON_AFTER_DEATH
  if :: head < tail -> summon() :: else fi
#else
  skip
#endif
}

inline cancel_first() {
  cancelled = true;
  atomic {
    recalled = phase[0] == QUEUED;
    if :: recalled -> phase[0] = FREE :: else fi
  };
  if
  :: recalled -> settle(0)
  :: else ->
    /* The grace is over. */
    atomic {
      stopped = phase[0] == RUNNING;
      if :: stopped -> phase[0] = DOOMED; other = holder[0] :: else fi
    };
    atomic { if :: stopped -> kill(other); other = 0 :: else fi }
  fi
}

active proctype owner() {
  byte call, other;
  bool recalled, stopped;
  /* One run has a cancellation, and another a death from outside. */
  atomic {
    if :: run killer() -> cancelled = true :: skip fi;
    run worker(0);
    run worker(1)
  };
  do
  :: atomic { tail < CALLS -> phase[tail] = QUEUED; tail++ }; summon()
  :: tail > 0 && !cancelled && !(settled & 1) -> cancel_first()
  :: nempty(outbox[0]) -> read_outbox(0)
  :: nempty(outbox[1]) -> read_outbox(1)
  :: exited != NOBODY -> bury()
  :: tail == CALLS && settled != (1 << CALLS) - 1 && len(outbox[0]) + len(outbox[1]) == 0 ->
    owner_listening = true;
    if
#ifndef WITHOUT_OWNER_SECOND_LOOK
    :: len(outbox[0]) + len(outbox[1]) > 0
    :: else ->
#else
    :: true ->
#endif
      owner_doorbell || exited != NOBODY
    fi;
    owner_doorbell = false;
    owner_listening = false
  :: settled == (1 << CALLS) - 1 -> break
  od;
  assert(!recalled || runs[0] == 0)
}

/* SIGKILL from outside, at any moment, or never. One worker always survives. */
proctype killer() {
  if
  :: kill(0)
  :: kill(1)
  :: skip
  fi
}
