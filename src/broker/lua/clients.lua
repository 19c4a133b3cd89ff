-- Leases, and removing what a client or a whole queue leaves behind.
local get_clients = on_demand(function()
  local clients = {}
  local queue, LEASES = get_queue(), prefix .. 'leases'

  -- The current version is the last to have appeared, of those that a machine still runs.
  function clients.announce_roster()
    current_version = call('ZRANGE', prefix .. 'versions', -1, -1)[1] or current_version
    call('HSET', META, 'version', current_version or '', 'roster', stamp)
    for _, client in ipairs(call('ZRANGE', LEASES, 0, -1)) do
      if not queue.is_machine(client) then
        post(client, 'roster', '')
      end
    end
  end

  local function each_held(consumer, action)
    for lane, stream in pairs(lanes) do
      repeat
        local entries = queue.held_by(consumer, lane, PAGE)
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
        queue.hand_over(lane, id, 'returned')
      else
        queue.remove_entry(lane, id)
      end
    end)
  end

  local function remove_machine(machine, version)
    local name = string.match(call('HGET', prefix .. 'machines', machine) or machine, '%S*$')
    local cause = 'the machine ' .. name .. ' died or was cut off'
    local death = queue.failure(STATUS_WORKER_DIED, cause)
    each_held(machine, function(lane, id, fields)
      if is_readable(fields) then
        settle(fields[2], lane, id, death)
      end
      queue.remove_entry(lane, id)
    end)
    call('HDEL', prefix .. 'machines', machine)
    call('SREM', prefix .. 'hungry', machine)
    if version and call('HINCRBY', prefix .. 'version-users', version, -1) <= 0 then
      retire_version(version)
    end
    clients.announce_roster()
    queue.ring_all()
  end

  local function cancel_calls_of(caller)
    for lane, stream in pairs(lanes) do
      local from = '-'
      repeat
        local entries = call('XRANGE', stream, from, '+', 'COUNT', PAGE)
        for _, entry in ipairs(entries) do
          local route = is_readable(entry[2]) and entry[2][2] or ''
          if #route > WAITER_SIZE then
            get_sharing().leave_flight(route, caller, 0)
          elseif string.sub(route, 1, CLIENT_SIZE) == caller then
            queue.cancel_entry(lane, entry[1], 0)
          end
          from = '(' .. entry[1]
        end
      until #entries < PAGE
    end
  end

  function clients.remove_client(client, has_no_calls)
    if call('ZREM', LEASES, client) == 0 then
      return
    end
    local version = call('HGET', prefix .. 'client:' .. client, 'version')
    call('DEL', prefix .. 'client:' .. client, prefix .. 'inbox:' .. client)
    if queue.is_machine(client) then
      remove_machine(client, version)
    elseif not has_no_calls then
      cancel_calls_of(client)
    end
  end

  -- Removes all but the cache.
  function clients.remove_queue()
    for _, client in ipairs(call('ZRANGE', LEASES, 0, -1)) do
      call('DEL', prefix .. 'client:' .. client, prefix .. 'inbox:' .. client)
    end
    for name in string.gmatch('meta calls:0 calls:1 calls:2 leases machines hungry versions '
      .. 'version-users tasks flights flight-keys', '%S+') do
      call('DEL', prefix .. name)
    end
    format, current_version, returned = false, false, 0
    has_unread['0'], has_unread['2'] = false, false
  end

  function clients.is_whole()
    return format and call('EXISTS', lanes['0'], lanes['1'], lanes['2']) == 3
  end

  function clients.create_queue()
    if call('EXISTS', LEASES) == 1 then
      clients.remove_queue()
    end
    for _, stream in pairs(lanes) do
      redis.pcall('XGROUP', 'CREATE', stream, GROUP, 0, 'MKSTREAM')
    end
    call('HSET', META, 'format', FORMAT)
  end

  -- Leases run on a clock that stands still while no heartbeat arrives. So a broker that was down,
  -- or whose own clock jumped, takes nobody's lease.
  function clients.renew_and_sweep(lease, heartbeat)
    local clock, last = unpack(call('HMGET', META, 'clock', 'heard'))
    local passed = now - (last or now)
    clock = (clock or 0) + (passed > 0 and passed <= 2 * heartbeat and passed or 0)
    call('HSET', META, 'clock', clock, 'heard', now)
    call('ZADD', LEASES, clock + lease, me)
    for _, client in ipairs(call('ZRANGE', LEASES, '-inf', clock, 'BYSCORE')) do
      clients.remove_client(client)
    end
    for _, digest in ipairs(call('ZRANGE', EXPIRY, '-inf', now, 'BYSCORE', 'LIMIT', 0, 4096)) do
      get_sharing().evict(digest)
    end
  end

  function clients.is_deserted()
    return call('EXISTS', LEASES) == 0
      and call('XLEN', lanes['0']) + call('XLEN', lanes['1']) + call('XLEN', lanes['2']) == 0
  end

  return clients
end)

