-- Checks the client's standing, and runs its operations. The arguments are the client, the number
-- of the exchange, the first inbox entry that it has not read, its lease and, if this exchange is
-- a heartbeat, the time between those. The reply is {0} for a client that the broker does not know,
-- else {1, the time, tickets, answer}.

local sequence, first_unread = tonumber(ARGV[2]), ARGV[3]
local lease, heartbeat = tonumber(ARGV[4]), tonumber(ARGV[5])
local RECORD, INBOX, LEASES = prefix .. 'client:' .. me, prefix .. 'inbox:' .. me, prefix .. 'leases'

if format and format ~= FORMAT then
  return redis.error_reply('FORMAT ' .. string.gsub(string.sub(format, 1, 20), '%c', '?'))
end

local function is_whole()
  return format and call('EXISTS', lanes['0'], lanes['1'], lanes['2']) == 3
end

local function create_queue()
  if call('EXISTS', LEASES) == 1 then
    remove_queue()
  end
  for _, stream in pairs(lanes) do
    redis.pcall('XGROUP', 'CREATE', stream, GROUP, 0, 'MKSTREAM')
  end
  call('HSET', META, 'format', FORMAT)
end

-- Leases run on a clock that stands still while no heartbeat arrives. So a broker that was down, or
-- whose own clock jumped, takes nobody's lease.
local function renew_and_sweep()
  local clock, last = unpack(call('HMGET', META, 'clock', 'heard'))
  local passed = now - (last or now)
  clock = (clock or 0) + (passed > 0 and passed <= 2 * heartbeat and passed or 0)
  call('HSET', META, 'clock', clock, 'heard', now)
  call('ZADD', LEASES, clock + lease, me)
  for _, client in ipairs(call('ZRANGE', LEASES, '-inf', clock, 'BYSCORE')) do
    remove_client(client)
  end
  for _, digest in ipairs(call('ZRANGE', EXPIRY, '-inf', now, 'BYSCORE', 'LIMIT', 0, 4096)) do
    evict(digest)
  end
end

-- Until the tickets are stored, the record says that the exchange broke off. Only a script's first
-- write can be refused for lack of memory. A full broker takes no new calls, but the rest must go
-- on, since that is what frees memory.
local function begin()
  local written = redis.pcall('HSET', RECORD, 'sequence', ARGV[2], 'tickets', '?')
  if type(written) == 'table' then
    is_out_of_memory = true
    call('DEL', prefix .. 'nothing')
    call('HSET', RECORD, 'sequence', ARGV[2], 'tickets', '?')
  end
  if sequence == 1 then
    if not is_whole() then
      create_queue()
    end
    call('XADD', INBOX, 'MAXLEN', 0, '*', FORMAT, stamp)
  elseif first_unread ~= '' then
    call('XTRIM', INBOX, 'MINID', first_unread)
  end
end

local function is_deserted()
  return call('EXISTS', LEASES) == 0
    and call('XLEN', lanes['0']) + call('XLEN', lanes['1']) + call('XLEN', lanes['2']) == 0
end

local function apply()
  begin()
  if heartbeat > 0 then
    renew_and_sweep()
  end
  local i, count = 6, #ARGV
  while i <= count do
    i = operations[ARGV[i]](i + 1)
  end
  conclude()
  local tickets = table.concat(kept, ' ')
  if not has_ended then
    call('HSET', RECORD, 'tickets', tickets)
  elseif is_deserted() then
    remove_queue()
  end
  return { 1, stamp, tickets, answer }
end

local function exchange()
  local last, tickets = unpack(call('HMGET', RECORD, 'sequence', 'tickets'))
  if not last then
    return sequence == 1 and apply() or { 0 }
  end
  last = tonumber(last)
  if sequence < last then
    return redis.error_reply('ERR this exchange is out of date')
  elseif sequence > last + 1 or heartbeat > 0 and not is_whole() then
    -- The broker has gone back to an older state, in which finished calls are queued again.
    call('DEL', RECORD, INBOX)
    remove_queue()
    return { 0 }
  elseif tickets == '?' or heartbeat > 0 and call('EXISTS', INBOX) == 0 then
    call('DEL', INBOX)
    remove_client(me)
    return { 0 }
  elseif sequence == last then
    recollect(tickets)
    return { 1, stamp, tickets, answer }
  end
  return apply()
end

local reply = exchange()
for _, letter in pairs(mail) do
  call(unpack(letter))
end
return reply
