#include "inputs/forward/forward_codec.h"

#include "inputs/common/request_budget.h"
#include "protocols/detection/protocol_detection.h"
#include "protocols/forward/forward_request.h"
#include "protocols/forward/handshake.h"
#include "protocols/forward/record_json.h"

namespace scribed::forward {
namespace {

/// Makes the entries of one submission, which may combine several small requests.
class RequestDecoder {
 public:
  RequestDecoder(const Settings& settings, Channel& channel)
      : settings_(settings),
        host_(channel.get_peer().host),
        builder_(settings.entries, channel.get_entry_buffer(), channel.get_time()),
        budget_(channel, settings.max_request_size) {}

  void add_request(const Request& request) {
    if (!settings_.entries.category) check_category(request.tag, "the tag");
    const bool is_plain = request.compression == CompressionFormat::none || request.events.empty();
    MsgpackReader reader(is_plain ? request.events : budget_.decompress(request.compression, request.events));
    while (!reader.get_rest().empty()) {
      const Timestamp time = read_event_header(reader, request.is_message_mode);
      add_record(request.tag, time, reader);
      budget_.check(builder_);
    }
  }

  /// Whether a further request could make the limits of one request apply to the sum.
  bool is_full() const { return builder_.get_total_weight() >= settings_.max_request_size / 128; }

 private:
  void add_record(std::string_view tag, Timestamp time, MsgpackReader& reader) {
    // The tag would be lost otherwise.
    const Attribute tag_attribute{"tag", tag};
    const std::span<const Attribute> tag_attributes(&tag_attribute, settings_.entries.category ? 1 : 0);
    if (!settings_.message_field.empty()) {
      MsgpackReader field_reader = reader;
      converter_.read_fields(field_reader, builder_.get_arena(), fields_);
      fields_.insert(fields_.begin(), tag_attributes.begin(), tag_attributes.end());
      if (builder_.try_add_fields(tag, host_, settings_.message_field, fields_, time)) {
        reader = field_reader;
        return;
      }
    }
    builder_.set_origin(tag, host_, tag_attributes);
    builder_.add_entry(converter_.convert_to_json(reader, builder_.get_arena()), time);
  }

  const Settings& settings_;
  std::string_view host_;
  EntryBuilder builder_;
  RequestBudget budget_;
  RecordConverter converter_;
  std::vector<Attribute> fields_;
};

class ForwardCodec final : public Codec {
 public:
  explicit ForwardCodec(std::shared_ptr<Settings> settings) : settings_(std::move(settings)) {}

  void start(Channel& channel) override {
    if (!settings_->shared_key.empty()) channel.reply(handshake_.emplace().encode_helo());
  }

  DecodeResult decode(std::string_view bytes, Channel& channel) override {
    try {
      check_protocol(bytes, Protocol::forward);
      const std::optional<ScannedValue> value = scan_value(bytes);
      if (!value) return {};
      return {handshake_ ? authenticate(*handshake_, value->bytes, channel)
                         : submit_requests(bytes, *value, channel)};
    } catch (const MemoryShortage&) {
      return {};
    } catch (const Error& error) {
      refuse(error.what(), channel);
      return {bytes.size()};
    }
  }

  void finish(std::string_view bytes, Channel& channel) override {
    refuse(fmt::format("the stream ended after {} bytes of a request", bytes.size()), channel);
  }

  std::size_t get_read_ahead_size() const override { return handshake_ ? 0 : read_ahead_size; }

 private:
  static constexpr std::size_t read_ahead_size = 256 * 1024;
  static constexpr std::size_t max_ping_size = 4096;

  /// The first value, if it is complete.
  std::optional<ScannedValue> scan_value(std::string_view bytes) {
    const std::optional<ScannedValue> value = scanner_.scan(bytes);
    const std::uint64_t min_size = value ? value->bytes.size() : scanner_.get_min_size();
    if (handshake_ && min_size > max_ping_size)
      throw Error("this port requires shared_key, and the client sent no PING");
    if (min_size > settings_->max_request_size)
      throw Error("a request of at least {} bytes exceeds max_request_size ({} bytes)", min_size,
                  settings_->max_request_size);
    return value;
  }

  std::size_t authenticate(const Handshake& handshake, std::string_view ping, Channel& channel) {
    Handshake::Outcome outcome = handshake.answer_ping(ping, settings_->shared_key);
    channel.reply(std::move(outcome.pong));
    if (!outcome.is_authenticated) throw Error("its shared_key does not match");
    handshake_.reset();
    return ping.size();
  }

  /// Submits the first request of `bytes`, with the complete ones that follow it.
  std::size_t submit_requests(std::string_view bytes, const ScannedValue& first, Channel& channel) {
    std::vector<Entry>& entries = channel.get_entry_buffer().entries;
    RequestDecoder decoder(*settings_, channel);
    std::string acks;
    std::size_t consumed_size = 0;
    std::size_t valid_count = 0;
    try {
      for (std::optional value = first; value; value = scan_value(bytes.substr(consumed_size))) {
        if (const std::optional<Request> request = parse_request(*value)) {
          decoder.add_request(*request);
          if (request->chunk_id) acks += encode_ack(*request->chunk_id);
        }
        consumed_size += value->bytes.size();
        valid_count = entries.size();
        if (decoder.is_full() || acks.size() > max_ack_size) break;
      }
    } catch (const Error&) {
      if (consumed_size == 0) throw;
      // The next decode() finds that request alone.
      entries.resize(valid_count);
      scanner_ = {};
    } catch (const MemoryShortage&) {
      scanner_ = {};
      throw;
    }
    entries.empty() ? channel.reply(std::move(acks))
                    : channel.submit({Backpressure::stop_reading, std::move(acks)});
    return consumed_size;
  }

  /// The protocol has no error reply. Earlier requests still get their acknowledgements.
  void refuse(std::string_view cause, Channel& channel) const {
    settings_->env.counters.overall().add(Counter::requests_refused);
    settings_->log.write_warning(
        fmt::format("forward input: closed the connection of {}: {}", channel.get_peer().name, cause));
    channel.close_after_replies();
  }

  static constexpr std::size_t max_ack_size = 2048;

  std::shared_ptr<Settings> settings_;
  std::optional<Handshake> handshake_;  // until the client is authenticated
  ValueScanner scanner_;
};

}  // namespace

std::unique_ptr<Codec> make_codec(std::shared_ptr<Settings> settings) {
  return std::make_unique<ForwardCodec>(std::move(settings));
}

}  // namespace scribed::forward
