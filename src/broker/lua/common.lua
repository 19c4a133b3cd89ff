-- Every step of the protocol is one run of this script, so it is atomic. A client is a caller or a
-- machine, and sends one exchange at a time: a numbered batch of operations. The broker keeps the
-- last number and answer, so an exchange that is sent again is never applied twice.
-- docs/broker-format.md describes the keys.
--
-- A client's script is this file, then caller.lua or machine.lua, then exchange.lua.

local FORMAT = '1'
local GROUP = 'machines'
local WAITER_SIZE, CLIENT_SIZE = 32, 16
local PAGE = 64
local STATUS_NO_TASK, STATUS_WORKER_DIED, STATUS_QUEUE_FULL = -2, -6, -7

local call = redis.call
local prefix, me = KEYS[1], ARGV[1]
local lanes = { ['0'] = prefix .. 'calls:0', ['1'] = prefix .. 'calls:1', ['2'] = prefix .. 'calls:2' }
local META = prefix .. 'meta'

local time = call('TIME')
local stamp = time[1] .. string.sub('00000' .. time[2], -6)
local now = math.floor(stamp / 1000)

local format, current_version, clears, returned =
  unpack(call('HMGET', META, 'format', 'version', 'clears', 'returned'))
returned = tonumber(returned) or 0

-- Each takes the index of its first argument, and returns the index after its last.
local operations = {}
-- What is kept for an exchange that comes again, and what is only sent.
local kept, answer = {}, {}
local is_out_of_memory, has_ended = false, false

-- Messages for one client go out together, as one entry of its inbox.
local mail = {}

local function post(client, field, value)
  local letter = mail[client]
  if not letter then
    letter = { 'XADD', prefix .. 'inbox:' .. client, 'NOMKSTREAM', '*', FORMAT, stamp, size = 0 }
    mail[client] = letter
  end
  local count = #letter
  letter[count + 1], letter[count + 2] = field, value
  letter.size = letter.size + #value
  if count > 2000 or letter.size > 1048576 then
    call(unpack(letter))
    mail[client] = nil
  end
end

local function failure(status, text)
  return struct.pack('<BbBBI4I8', 0, status, 1, 0, 0, 0) .. text
end

-- Wakes machines that found the queue empty. They take calls themselves, so that no call is ever
-- recorded for a machine that is already dead.
local function ring(count)
  for _, machine in ipairs(call('SPOP', prefix .. 'hungry', count)) do
    post(machine, 'look', '')
  end
end

local function ring_all()
  ring(call('SCARD', prefix .. 'hungry'))
end

local function count_returned(change)
  returned = call('HINCRBY', META, 'returned', change)
end

local function is_machine(client)
  return string.sub(client, 1, 1) == 'm'
end

local function holder_of(lane, id)
  local pending = call('XPENDING', lanes[lane], GROUP, id, id, 1)[1]
  return pending and pending[2]
end

local function remove_entry(lane, id)
  call('XACK', lanes[lane], GROUP, id)
  call('XDEL', lanes[lane], id)
end

local function hand_over(lane, id, consumer)
  call('XCLAIM', lanes[lane], GROUP, consumer, 0, id, 'JUSTID')
end

local function held_by(consumer, lane, count)
  return call('XREADGROUP', 'GROUP', GROUP, consumer, 'COUNT', count, 'STREAMS', lanes[lane], 0)[1][2]
end

local function is_readable(fields)
  return fields and #fields == 6 and fields[1] == FORMAT
end

-- Removes a queued call, or tells the machine that holds it.
local function cancel_entry(lane, id, allowance)
  local holder = holder_of(lane, id)
  if holder and is_machine(holder) then
    post(holder, 'cancel', lane .. id .. ' ' .. allowance)
    return
  end
  if holder then
    count_returned(-1)
  end
  remove_entry(lane, id)
end

-- A flight is one run that equal calls share.

local function load_flight(digest)
  local packed = call('HGET', prefix .. 'flights', digest)
  return packed and cmsgpack.unpack(packed)
end

local function save_flight(digest, flight)
  call('HSET', prefix .. 'flights', digest, cmsgpack.pack(flight))
end

local function end_flight(digest)
  call('HDEL', prefix .. 'flights', digest)
  call('HDEL', prefix .. 'flight-keys', digest)
end

-- `who` is one waiter, or a caller with all its waiters.
local function leave_flight(digest, who, allowance)
  local flight = load_flight(digest)
  if not flight then
    return
  end
  for waiter in pairs(flight.waiters) do
    if string.sub(waiter, 1, #who) == who then
      flight.waiters[waiter] = nil
    end
  end
  if next(flight.waiters) then
    save_flight(digest, flight)
  else
    end_flight(digest)
    cancel_entry(flight.lane, flight.id, allowance)
  end
end

local function scope_of(version)
  return (version or '') .. ' ' .. (clears or 0)
end

local CACHE, EXPIRY = prefix .. 'cache', prefix .. 'cache-expiry'

local function evict(digest)
  call('ZREM', EXPIRY, digest)
  local size = call('HSTRLEN', CACHE, digest)
  if size > 0 then
    call('HDEL', CACHE, digest)
    call('HINCRBY', CACHE, 'bytes', -(size + 256))
  end
end

local function store(digest, flight, body)
  local key = call('HGET', prefix .. 'flight-keys', digest)
  local packed = cmsgpack.pack(now, key, body)
  if #packed + 256 > flight.cache_size then
    return
  end
  evict(digest)
  local bytes = call('HINCRBY', CACHE, 'bytes', #packed + 256)
  while bytes > flight.cache_size do
    local first = call('ZRANGE', EXPIRY, 0, 0)[1]
    if not first then
      call('DEL', CACHE)
      call('HSET', CACHE, 'bytes', #packed + 256)
      break
    end
    evict(first)
    bytes = tonumber(call('HGET', CACHE, 'bytes'))
  end
  call('HSET', CACHE, digest, packed)
  call('ZADD', EXPIRY, now + flight.cache_ttl, digest)
  -- So that the cache goes even if no client ever comes back.
  if call('PTTL', CACHE) < flight.cache_ttl then
    call('PEXPIRE', CACHE, flight.cache_ttl)
    call('PEXPIRE', EXPIRY, flight.cache_ttl)
  end
end

-- `route` is a waiter, or the digest of a flight. `version` is the code that gave a success.
local function settle(route, lane, id, body, version)
  if #route == WAITER_SIZE then
    post(string.sub(route, 1, CLIENT_SIZE), route, body)
    return
  end
  local flight = load_flight(route)
  if not flight or flight.lane ~= lane or flight.id ~= id then
    return
  end
  for waiter, source in pairs(flight.waiters) do
    post(string.sub(waiter, 1, CLIENT_SIZE), waiter .. source, body)
  end
  if version and flight.cache_ttl > 0 and flight.scope == scope_of(version) then
    store(route, flight, body)
  end
  end_flight(route)
end

-- The current version is the last to have appeared, of those that a machine still runs.
local function announce_roster()
  current_version = call('ZRANGE', prefix .. 'versions', -1, -1)[1] or current_version
  call('HSET', META, 'version', current_version or '', 'roster', stamp)
  for _, client in ipairs(call('ZRANGE', prefix .. 'leases', 0, -1)) do
    if not is_machine(client) then
      post(client, 'roster', '')
    end
  end
end

local function each_held(consumer, action)
  for lane, stream in pairs(lanes) do
    repeat
      local entries = held_by(consumer, lane, PAGE)
      for _, entry in ipairs(entries) do
        action(lane, entry[1], entry[2])
      end
    until #entries < PAGE
    call('XGROUP', 'DELCONSUMER', stream, GROUP, consumer)
  end
end

local function retire_version(version)
  call('HDEL', prefix .. 'version-users', version)
  call('HDEL', prefix .. 'tasks', version)
  call('ZREM', prefix .. 'versions', version)
  each_held('version:' .. version, function(lane, id, fields)
    if fields then
      hand_over(lane, id, 'returned')
    else
      remove_entry(lane, id)
    end
  end)
end

local function remove_machine(machine, version)
  local name = string.match(call('HGET', prefix .. 'machines', machine) or machine, '%S*$')
  local death = failure(STATUS_WORKER_DIED, 'the machine ' .. name .. ' died or was cut off')
  each_held(machine, function(lane, id, fields)
    if is_readable(fields) then
      settle(fields[2], lane, id, death)
    end
    remove_entry(lane, id)
  end)
  call('HDEL', prefix .. 'machines', machine)
  call('SREM', prefix .. 'hungry', machine)
  if version and call('HINCRBY', prefix .. 'version-users', version, -1) <= 0 then
    retire_version(version)
  end
  announce_roster()
  ring_all()
end

local function cancel_calls_of(caller)
  for lane, stream in pairs(lanes) do
    local from = '-'
    repeat
      local entries = call('XRANGE', stream, from, '+', 'COUNT', PAGE)
      for _, entry in ipairs(entries) do
        local route = is_readable(entry[2]) and entry[2][2] or ''
        if #route > WAITER_SIZE then
          leave_flight(route, caller, 0)
        elseif string.sub(route, 1, CLIENT_SIZE) == caller then
          cancel_entry(lane, entry[1], 0)
        end
        from = '(' .. entry[1]
      end
    until #entries < PAGE
  end
end

local function remove_client(client, has_no_calls)
  if call('ZREM', prefix .. 'leases', client) == 0 then
    return
  end
  local version = call('HGET', prefix .. 'client:' .. client, 'version')
  call('DEL', prefix .. 'client:' .. client, prefix .. 'inbox:' .. client)
  if is_machine(client) then
    remove_machine(client, version)
  elseif not has_no_calls then
    cancel_calls_of(client)
  end
end

-- Removes all but the cache.
local function remove_queue()
  for _, client in ipairs(call('ZRANGE', prefix .. 'leases', 0, -1)) do
    call('DEL', prefix .. 'client:' .. client, prefix .. 'inbox:' .. client)
  end
  for name in string.gmatch('meta calls:0 calls:1 calls:2 leases machines hungry versions '
    .. 'version-users tasks flights flight-keys', '%S+') do
    call('DEL', prefix .. name)
  end
  format, current_version, returned = false, false, 0
end

-- A client's earlier self, which it has given up.
function operations.remove(i)
  remove_client(ARGV[i])
  return i + 1
end

function operations.leave(i)
  remove_client(me, true)
  has_ended = true
  return i
end

