#pragma once

#include <atomic>

#include "api/codec.h"
#include "api/metadata_factory.h"

namespace scribed {

/// Answers a call other than Log(), on a worker. Returns the reply's frame, or nothing for a one-way method.
using AdminHandler = std::function<std::string(std::string_view frame, bool is_strict, const Peer& peer)>;

/// What the Thrift connections of a server share.
struct ThriftCodecSettings {
  MetadataFactory metadata;
  AdminHandler admin_handler;
  std::atomic<std::size_t> max_frame_size;
};

/// A connection in the listener's reserve is closed if it calls Log().
std::unique_ptr<Codec> make_thrift_codec(std::shared_ptr<const ThriftCodecSettings> settings,
                                         const Peer& peer);

}  // namespace scribed
