#include "stores/redis/push.h"

#include <fmt/core.h>

#include "protocols/redis/key_slot.h"

namespace scribed::redis {
namespace {

// Redis undoes nothing when a script fails, so the marker moves last. The marker is "MARK TRIMMED", and
// expires a week after its last use.
//
// `ahead` items were pushed earlier in the same transaction. The script's own push, which never lacks an
// item, fails wherever that one did; so from there on it is sure that they are in the list.
constexpr std::string_view push_lua = R"(
local key, marker = KEYS[1], KEYS[2]
local command, field, first, next_mark = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local cap, threshold, omitted, ahead = tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8])
local items_at, week = 9, 604800
local is_list = command == 'RPUSH' or command == 'LPUSH'

local function push()
  if is_list then
    for i = items_at, #ARGV, 1000 do redis.call(command, key, unpack(ARGV, i, math.min(i + 999, #ARGV))) end
  elseif command == 'XADD' then
    for i = items_at, #ARGV do redis.call(command, key, '*', field, ARGV[i]) end
  else
    for i = items_at, #ARGV do redis.call(command, key, ARGV[i]) end
  end
end

local function drop(count, is_left)
  if is_left then redis.call('LTRIM', key, count, -1) else redis.call('LTRIM', key, 0, -count - 1) end
  return count
end

local function trim(length)
  if command == 'XADD' and cap > 0 then return redis.call('XTRIM', key, 'MAXLEN', length) end
  if not is_list then return 0 end
  return drop(math.max(redis.call('LLEN', key) - length, 0), command == 'RPUSH')
end

-- These change nothing. They fail now, and not after the push, if their commands are refused.
local old = redis.call('GET', marker) or '0 0'
redis.call('SET', marker, old, 'EX', week)
trim(2 ^ 40)

local mark, trimmed = string.match(old, '(%d+) (%d+)')
mark, trimmed = tonumber(mark), tonumber(trimmed)
local is_there = mark > first
if is_there or (threshold > 0 and redis.call('LLEN', key) - ahead >= threshold) then
  if ahead > 0 then
    push()
    drop(ahead + #ARGV - items_at + 1, command == 'LPUSH')
  end
  return {is_there and 1 or 2, mark, trimmed}
end

push()
trimmed = omitted + (cap > 0 and trim(cap) or 0)
redis.call('SET', marker, string.format('%s %.0f', next_mark, trimmed), 'EX', week)
return {0, tonumber(next_mark), trimmed}
)";

std::string_view command_of(const StoreOptions& options) {
  if (options.data_type == StoreOptions::DataType::channel) return "PUBLISH";
  if (options.data_type == StoreOptions::DataType::stream) return "XADD";
  return options.pushes_left ? "LPUSH" : "RPUSH";
}

}  // namespace

Target::Target(std::string name) : key(std::move(name)), marker_prefix(helper_prefix(key) + "mark:") {}

Request push_request(const StoreOptions& options, const Target& target, const MessageBatch& batch, Way way) {
  static const Script script(push_lua);
  // What the cap would drop in the very step that pushes it need not be sent.
  std::span<const Message> sent = batch.messages;
  if (options.max_length > 0 && sent.size() > options.max_length) sent = sent.last(options.max_length);
  const std::size_t ahead = way == Way::beside_script ? sent.size() - 1 : 0;

  Command run{"EVALSHA", script.digest, "2", target.key};
  run.add(fmt::format("{}{:016x}", target.marker_prefix, batch.stream))
      .add(command_of(options))
      .add(options.field)
      .add(batch.messages.front().number)
      .add(batch.messages.back().number + 1)
      .add(options.max_length)
      .add(options.congestion_threshold)
      .add(batch.messages.size() - sent.size())
      .add(ahead);
  for (const Message& message : sent.subspan(ahead)) run.borrow(message.text);

  Request request(target.key, way == Way::through_script ? &script : nullptr);
  if (way == Way::through_script) {
    request.add(run);
    return request;
  }
  Command push{command_of(options), target.key};
  for (const Message& message : sent.first(ahead)) push.borrow(message.text);
  // NOSCRIPT would come too late, after the push.
  const Command load{"SCRIPT", "LOAD", script.text};
  request.add_transaction({&load, &push, &run});
  return request;
}

Request make_transaction_probe(const Target& target) {
  static const Script script("return 0");
  const Command load{"SCRIPT", "LOAD", script.text};
  const Command run{"EVALSHA", script.digest, "0"};
  Request request(target.key);
  request.add_transaction({&load, &run});
  return request;
}

PushResult push_result(const Replies& replies, Way way) {
  const Value result = way == Way::through_script ? replies.back() : replies.back()[2];
  return {static_cast<PushResult::Outcome>(result[0].integer()),
          static_cast<SequenceNumber>(result[1].integer()), static_cast<std::uint64_t>(result[2].integer())};
}

}  // namespace scribed::redis
