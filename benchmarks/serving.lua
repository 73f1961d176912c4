-- For wrk: sends the clicks of a file of "session<TAB>item" lines in a loop, each pass under new session ids.
-- Arguments: the file, "nextclick" or "serenade", and a tag that no earlier run has used.

local sessions, items, format, tag = {}, {}, nil, nil
local at, pass = 0, 0

local formats = {
  nextclick = function(session, item)
    local body = '{"session":"' .. session .. '","item":"' .. item .. '"}'
    return wrk.format("POST", "/v1/click", { ["Content-Type"] = "application/json" }, body)
  end,
  serenade = function(session, item)
    return wrk.format("GET", "/v1/recommend?session_id=" .. session .. "&item_id=" .. item .. "&user_consent=true")
  end,
}

function init(args)
  for line in io.lines(args[1]) do
    sessions[#sessions + 1], items[#items + 1] = line:match("(.-)\t(.*)")
  end
  format, tag = formats[args[2]], args[3]
end

function request()
  if at == #sessions then
    at, pass = 0, pass + 1
  end
  at = at + 1
  return format(tag .. "-" .. pass .. "-" .. sessions[at], items[at])
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"requests": %d, "seconds": %f, "errors": %d, "p50": %f, "p99": %f}\n',
    summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
