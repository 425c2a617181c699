#include "inputs/redis/list_claims.h"

#include <fmt/core.h>

#include "protocols/redis/key_slot.h"

namespace scribed::redis {
namespace {

// Redis undoes nothing when a script fails, so a claim is listed before it gets items, and until it has none.
constexpr std::string_view claim_lua = R"(
local list, readers, claim = KEYS[1], KEYS[2], KEYS[3]
local me, lease, side = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local count, most_bytes, stored = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local function token_of(key) return string.sub(key, -16) end

-- SORT copies items without passing them through Lua. An ACL may forbid it, or the copy may be too large.
local function move_at_once()
  local function try(...) local reply = redis.pcall(...) return not (type(reply) == 'table' and reply.err) and reply end
  local is_left = side == 'LEFT'
  return count > 1
    and try('SORT', list, 'BY', 'nosort', 'LIMIT', 0, count, is_left and 'ASC' or 'DESC', 'STORE', claim)
    and (try('MEMORY', 'USAGE', claim, 'SAMPLES', 0) or math.huge) <= most_bytes
    and try('LTRIM', list, is_left and count or 0, is_left and -1 or -count - 1)
end

local function move_one_by_one()
  redis.call('DEL', claim)
  local bytes = 0
  for _ = 1, count do
    bytes = bytes + #redis.call('LMOVE', list, claim, side, 'RIGHT')
    if bytes >= most_bytes then return end
  end
end

local length = redis.call('LLEN', list)
-- A script that has begun with such a write may go on when Redis is out of memory, and so can empty it.
redis.call('HDEL', readers, '')

local seen = {}
for i = 4, #KEYS do
  seen[token_of(KEYS[i])] = true
  if i - 3 <= stored then
    redis.call('DEL', KEYS[i])
  else
    while redis.call('LMOVE', KEYS[i], list, 'RIGHT', side) do end
  end
end

local mine, taken_over = {}, {}
local function keep(record)
  for token in string.gmatch(record or '', ' (%x+)') do
    if not seen[token] then mine[#mine + 1] = token end
    seen[token] = true
  end
end
local function take_over(reader)
  keep(redis.call('HGET', readers, reader))
  taken_over[#taken_over + 1] = reader
end

local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
keep(redis.call('HGET', readers, me))
for i = 7, #ARGV do take_over(ARGV[i]) end
local records = count > 0 and redis.call('HGETALL', readers) or {}
for i = 1, #records, 2 do
  if records[i] ~= me and tonumber(string.match(records[i + 1], '%d+')) < now then take_over(records[i]) end
end

count = seen[token_of(claim)] and 0 or math.min(count, length)
if count > 0 then mine[#mine + 1] = token_of(claim) end
if #mine > 0 then
  redis.call('HSET', readers, me, string.format('%.0f %s', now + lease, table.concat(mine, ' ')))
else
  redis.call('HDEL', readers, me)
end
for _, reader in ipairs(taken_over) do redis.call('HDEL', readers, reader) end
if count > 0 and not move_at_once() then move_one_by_one() end
return mine
)";

}  // namespace

ListClaims::ListClaims(const InputOptions& options)
    : options_(options), prefix_(helper_prefix(options.key)) {}

std::string ListClaims::key_of(std::string_view token) const {
  return fmt::format("{}claim:{}", prefix_, token);
}

Request ListClaims::request(const ClaimStep& step) const {
  static const Script script(claim_lua);
  Command run{"EVALSHA", script.digest};
  run.add(3 + step.stored.size() + step.returned.size()).add(options_.key).add(prefix_ + "readers");
  run.add(key_of(step.token));
  for (const std::string& token : step.stored) run.add(key_of(token));
  for (const std::string& token : step.returned) run.add(key_of(token));
  run.add(step.reader).add(options_.claim_timeout.count()).add(side());
  run.add(step.count).add(options_.batch_bytes).add(step.stored.size());
  for (const std::string& reader : step.earlier_readers) run.add(reader);

  Request request(options_.key, &script);
  request.add(run);
  if (!step.read.empty()) request.add({"LRANGE", key_of(step.read), "0", "-1"});
  return request;
}

Request ListClaims::wait_request(std::chrono::milliseconds time) const {
  const std::string seconds = fmt::format("{}", std::chrono::duration<double>(time).count());
  Request request(options_.key);
  request.add({"BLMOVE", options_.key, options_.key, side(), side(), seconds}).blocks_for(time);
  return request;
}

}  // namespace scribed::redis
