#pragma once

#include <memory>

#include "net/address_ranking.h"
#include "net/stream.h"

namespace scribed {

/// Real sockets. Certificates are read for each new connection.
///
/// Of a host's addresses, it takes the first by AddressRanking that connects and answers
/// `Destination::probe`. If none answers, it takes the first that connects, which may merely be slow.
class SocketDialer final : public Dialer {
 public:
  std::unique_ptr<Stream> connect(const Destination& destination, std::stop_token stop) override;

 private:
  std::shared_ptr<AddressRanking> ranking_ =
      std::make_shared<AddressRanking>();  // streams outlive the dialer
};

}  // namespace scribed
