-- What wrk sends. The first argument names a kind of request, and the others are its numbers.
local JSON = { ['Content-Type'] = 'application/json' }
local BYTES = { ['Content-Type'] = 'application/octet-stream' }

local function order(path, customer)
  local body = '{"customer":"c-%d","currency":"EUR","prices":[12.5,3,7.25]}'
  return wrk.format('POST', path, JSON, body:format(customer))
end

-- Each makes the request with the number i.
local kinds = {}

function kinds.get() return wrk.format() end
function kinds.close() return wrk.format(nil, nil, { Connection = 'close' }) end
function kinds.pipelined(_, depth) return wrk.format():rep(depth) end
function kinds.files(i) return wrk.format(nil, wrk.path .. i .. '.txt') end
function kinds.json(i) return order(nil, i) end
function kinds.names(i) return order(('/t%03o'):format(i), 1) end
function kinds.bytes(i, least) return wrk.format('POST', nil, BYTES, ('x'):rep(least * 2 ^ i)) end

-- The arguments are the kind, how many different requests to pick from at random, and its own.
function init(words)
  local make, requests = kinds[words[1] or 'get'], {}
  for i = 1, words[2] or 1 do
    requests[i] = make(i - 1, tonumber(words[3]))
  end
  if #requests > 1 then
    request = function() return requests[math.random(#requests)] end
  else
    -- wrk then formats its request once, and spares itself a copy for each.
    wrk.format = function() return requests[1] end
  end
end
