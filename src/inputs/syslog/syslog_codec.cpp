#include "inputs/syslog/syslog_codec.h"

#include "inputs/syslog/record_decoder.h"
#include "protocols/detection/protocol_detection.h"
#include "protocols/syslog/syslog_framer.h"

namespace scribed::syslog {
namespace {

class StreamCodec final : public Codec {
 public:
  explicit StreamCodec(std::shared_ptr<const Settings> settings)
      : settings_(std::move(settings)), framer_(settings_->max_message_size) {}

  DecodeResult decode(std::string_view bytes, Channel& channel) override {
    return {submit_records(bytes, false, channel)};
  }
  void finish(std::string_view bytes, Channel& channel) override { submit_records(bytes, true, channel); }
  std::size_t get_read_ahead_size() const override { return 256 * 1024; }

 private:
  static constexpr std::size_t max_batch_count = 4096;

  /// The first part of a split record, without its text, for the parts that follow.
  struct SplitRecord {
    std::string category;
    std::string metadata;
    Timestamp time = 0;
  };

  std::size_t submit_records(std::string_view bytes, bool is_end, Channel& channel) {
    if (is_at_start_) check_protocol(bytes, Protocol::syslog);
    EntryBuffer& buffer = channel.get_entry_buffer();
    buffer.entries.reserve(std::min(bytes.size() / 128, max_batch_count));
    RecordDecoder decoder(*settings_, buffer, channel.get_time());
    const std::string_view host = channel.get_peer().host;
    const std::size_t consumed_size = framer_.split(bytes, is_end, max_batch_count, [&](const Frame& frame) {
      if (frame.is_continuation) return add_continuation(frame.bytes, buffer);
      decoder.add_record(frame.bytes, host);
      if (frame.bytes.size() < settings_->max_message_size) return;
      const Entry& entry = buffer.entries.back();
      split_record_ = {std::string(entry.category), std::string(entry.metadata.get_bytes()), entry.time};
    });
    if (consumed_size > 0) is_at_start_ = false;
    if (!buffer.entries.empty()) channel.submit({Backpressure::stop_reading});
    return consumed_size;
  }

  void add_continuation(std::string_view text, EntryBuffer& buffer) const {
    buffer.entries.push_back({buffer.arena.copy(split_record_.category), text, split_record_.time,
                              Metadata::view(buffer.arena.copy(split_record_.metadata).data())});
    settings_->env.counters.of(split_record_.category)->add(Counter::lines_split);
  }

  std::shared_ptr<const Settings> settings_;
  Framer framer_;
  SplitRecord split_record_;
  bool is_at_start_ = true;
};

}  // namespace

std::unique_ptr<Codec> make_codec(std::shared_ptr<const Settings> settings) {
  return std::make_unique<StreamCodec>(std::move(settings));
}

}  // namespace scribed::syslog
