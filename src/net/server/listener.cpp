#include "net/server/listener.h"

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <condition_variable>

#include "net/control_socket.h"
#include "net/server/connection_reserve.h"
#include "net/server/socket_owner.h"
#include "net/tls_context.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using GenericProtocol = asio::generic::stream_protocol;
using Acceptor = asio::basic_socket_acceptor<GenericProtocol>;

// What an idle connection takes. The figure for TLS also covers the buffer of a partly received record.
constexpr std::size_t plain_connection_size = 4096;
constexpr std::size_t tls_connection_size = 48 * 1024;

Acceptor open_acceptor(asio::io_context& io, const Address& address) {
  if (address.port == 0)
    return {io, GenericProtocol::endpoint(asio::local::stream_protocol::endpoint(address.host))};
  Acceptor acceptor(io);
  tcp::endpoint endpoint(asio::ip::make_address(address.host.empty() ? "::" : address.host), address.port);
  error_code no_ipv6;
  if (address.host.empty() && acceptor.open(tcp::v6(), no_ipv6)) endpoint = {tcp::v4(), address.port};
  if (!acceptor.is_open()) acceptor.open(endpoint.protocol());
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(!address.host.empty()));
  acceptor.set_option(Acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

SocketOwnerLookup::Endpoint to_ip_endpoint(const GenericProtocol::endpoint& endpoint) {
  tcp::endpoint tcp_endpoint;
  std::memcpy(tcp_endpoint.data(), endpoint.data(), endpoint.size());
  return {get_ip(endpoint.data()).value(), tcp_endpoint.port()};
}

/// The connections of one listener. Thread-safe.
class ConnectionRegistry {
 public:
  struct Item {
    Scheduler* loop;
    std::weak_ptr<Connection> connection{};  // used on `loop`
  };
  using Handle = std::list<std::shared_ptr<Item>>::iterator;

  Handle add(Scheduler& loop) {
    const std::scoped_lock lock(mutex_);
    return items_.insert(items_.end(), std::make_shared<Item>(&loop));
  }
  void remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    items_.erase(handle);
    if (items_.empty()) emptied_.notify_all();
  }

  /// Calls `method` of each connection, on its thread, and waits up to `timeout` for all to end.
  void end_all(void (Connection::*method)(), Duration timeout) {
    std::unique_lock lock(mutex_);
    for (const std::shared_ptr<Item>& item : items_) {
      item->loop->post([item, method] {
        if (const auto connection = item->connection.lock()) std::invoke(method, *connection);
      });
    }
    emptied_.wait_for(lock, timeout, [this] { return items_.empty(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<std::shared_ptr<Item>> items_;
};

/// Counts a connection against every limit for as long as it lives.
class ConnectionSlot {
 public:
  using Count = std::shared_ptr<std::atomic<std::size_t>>;

  ConnectionSlot(std::shared_ptr<ConnectionRegistry> registry, Scheduler& loop, std::vector<Count> counts,
                 std::shared_ptr<ConnectionServices> services, std::size_t memory_size)
      : registry_(std::move(registry)),
        handle_(registry_->add(loop)),
        counts_(std::move(counts)),
        services_(std::move(services)),
        reservation_(services_->memory.connections, memory_size) {
    for (const Count& count : counts_) ++*count;
  }
  ConnectionSlot(const ConnectionSlot&) = delete;
  ConnectionSlot& operator=(const ConnectionSlot&) = delete;
  ~ConnectionSlot() {
    for (const Count& count : counts_) --*count;
    registry_->remove(handle_);
  }

  void set_connection(const std::shared_ptr<Connection>& connection) { (*handle_)->connection = connection; }

 private:
  std::shared_ptr<ConnectionRegistry> registry_;
  ConnectionRegistry::Handle handle_;
  std::vector<Count> counts_;
  std::shared_ptr<ConnectionServices> services_;
  MemoryReservation reservation_;
};

}  // namespace

/// Once started, it belongs to the accepting thread.
class Listener::State : public std::enable_shared_from_this<State> {
 public:
  State(ListenerHost& host, std::string name, const ReservePolicy& reserve_policy)
      : host_(host), name_(std::move(name)), reserve_policy_(reserve_policy) {
    if (reserve_policy.identifies_local_users) socket_owners_.emplace();
  }

  void bind(const ListenEndpoint& endpoint) {
    const Address& address = endpoint.address;
    try {
      ports_.push_back({open_acceptor(host_.get_loop().io(), address), endpoint});
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on {}: {}",
                  address.host.empty() ? fmt::format("port {}", address.port) : address.to_string(),
                  error.code().message());
    }
    if (socket_owners_ && address.port != 0) suspend_fin_processing(ports_.back().acceptor.native_handle());
  }

  void start(CodecFactory make_codec, std::shared_ptr<TrafficMeter> meter) {
    meter_ = std::move(meter);
    make_codec_ = std::move(make_codec);
    is_started_ = true;
    run([this] {
      for (Port& port : ports_) accept(port);
    });
  }

  void reconfigure(const ListenerSettings& settings) {
    const auto tls_context = settings.tls_cert_file.empty()
                                 ? nullptr
                                 : make_server_tls_context(settings.tls_cert_file, settings.tls_key_file,
                                                           settings.tls_client_ca_file);
    run([&] {
      settings_ = settings;
      if (tls_context) tls_context_ = tls_context;
    });
  }

  void stop_accepting() {
    run([this] {
      for (Port& port : ports_) port.acceptor.close();
    });
  }

  void close(Duration drain_timeout) {
    stop_accepting();
    if (!std::exchange(is_started_, false)) return;
    if (drain_timeout > Duration::zero()) registry_->end_all(&Connection::drain, drain_timeout);
    registry_->end_all(&Connection::close, 750ms);  // by then each held request is decided
  }

 private:
  struct Port {
    Acceptor acceptor;
    ListenEndpoint endpoint;
  };

  void run(const Task& task) { is_started_ ? host_.get_loop().call(task) : task(); }

  void accept(Port& port) {
    port.acceptor.async_accept(
        [this, self = shared_from_this(), &port](error_code error, GenericProtocol::socket socket) {
          if (!port.acceptor.is_open()) return;
          if (!error) {
            admit(std::move(socket), port.endpoint);
            return accept(port);
          }
          host_.get_services()->log_close(name_, {"a client"}, "cannot accept it: " + error.message());
          host_.get_loop().post_at(host_.get_environment().clock.now() + 100ms,
                                   [self, &port] { self->accept(port); });
        });
  }

  void admit(GenericProtocol::socket socket, const ListenEndpoint& endpoint) {
    Peer peer{.name = "a client", .uses_tls = endpoint.uses_tls, .reserve_reason = endpoint.reserve_reason};
    try {
      endpoint.address.port == 0 ? check_unix_peer(socket, peer) : check_tcp_peer(socket, peer);
      if (const auto limit = peer.reserve_reason ? std::nullopt : describe_reached_limit(peer)) {
        if (reserve_policy_.max_count == 0 || !peer.is_local || peer.uses_tls) throw Error("{}", *limit);
        peer.reserve_reason = limit;
      }
      start_connection(Descriptor(socket.release()), peer);
    } catch (const boost::system::system_error&) {
      // ignored: the peer has already disconnected.
    } catch (const std::exception& error) {
      host_.get_services()->log_close(name_, peer, error.what());
    }
  }

  /// The owner is looked up now, not at the first admin call: by then the peer may have closed its socket.
  void check_tcp_peer(GenericProtocol::socket& socket, Peer& peer) {
    socket.set_option(tcp::no_delay(true));
    socket.set_option(asio::socket_base::keep_alive(true));
    const SocketOwnerLookup::Endpoint remote = to_ip_endpoint(socket.remote_endpoint());
    const std::string host = format_ip(remote.address);
    peer.name = Address{host, remote.port}.to_string();
    peer.is_local = is_loopback(remote.address);
    if (!peer.is_local) peer.host = host;
    if (socket_owners_) {
      if (peer.is_local)
        peer.uid = socket_owners_->find_owner(remote, to_ip_endpoint(socket.local_endpoint()));
      resume_fin_processing(socket.native_handle());
    }
    if (!is_allowed(settings_.allow_from, remote.address)) throw Error("allow_from does not list it");
  }

  void check_unix_peer(GenericProtocol::socket& socket, Peer& peer) const {
    const std::optional<ucred> caller = get_peer_credentials(socket.native_handle());
    if (!caller) throw Error("its credentials are unknown");
    peer.name = fmt::format("process {}", caller->pid);
    peer.is_local = true;
    peer.uid = caller->uid;
    // Root and the server's user could send it signals anyway. Others get no more than they do on loopback.
    if (caller->uid != 0 && caller->uid != geteuid() &&
        !is_allowed(settings_.allow_from, get_loopback_address(true)))
      throw Error("allow_from does not list 127.0.0.1");
  }

  static std::size_t get_connection_size(const Peer& peer) {
    return peer.uses_tls ? tls_connection_size : plain_connection_size;
  }

  /// Nothing if there is room for another connection.
  std::optional<std::string> describe_reached_limit(const Peer& peer) const {
    if (settings_.max_connection_count != 0 && *connection_count_ >= settings_.max_connection_count)
      return "max_conn is reached";
    const ConnectionServices& services = *host_.get_services();
    const std::size_t count = services.connection_count;
    if (count < host_.get_limits().connection_count &&
        services.memory.connections.used() + get_connection_size(peer) <= services.memory.total_size)
      return std::nullopt;
    return fmt::format("the descriptor limit and max_memory allow {} connections", count);
  }

  void start_connection(Descriptor descriptor, const Peer& peer) {
    const std::shared_ptr<ConnectionServices>& services = host_.get_services();
    ListenerHost::IoThread& thread = peer.reserve_reason ? host_.get_first_thread() : host_.select_thread();
    std::vector<ConnectionSlot::Count> counts;
    if (!peer.reserve_reason)
      counts = {connection_count_, thread.connection_count, {services, &services->connection_count}};
    std::unique_ptr<Codec> codec = make_codec_(peer);
    const auto slot = std::make_shared<ConnectionSlot>(registry_, thread.loop, std::move(counts), services,
                                                       peer.reserve_reason ? 0 : get_connection_size(peer));
    auto connection = std::make_shared<Connection>(
        Connection::Setup{services, thread.loop, thread.sink, name_, peer,
                          make_socket(thread.loop, std::move(descriptor),
                                      peer.uses_tls ? tls_context_->native_handle() : nullptr),
                          std::move(codec), slot, reserve_policy_.first_request_timeout,
                          reserve_policy_.next_request_timeout, meter_});
    slot->set_connection(connection);
    if (peer.reserve_reason) reserve_.add(connection, reserve_policy_.max_count);
    thread.loop.post([connection = std::move(connection)] { connection->start(); });
  }

  ListenerHost& host_;
  std::string name_;
  ReservePolicy reserve_policy_;
  ListenerSettings settings_;
  std::shared_ptr<asio::ssl::context> tls_context_;
  CodecFactory make_codec_;
  std::shared_ptr<TrafficMeter> meter_;
  bool is_started_ = false;  // used by the owner's thread
  std::list<Port> ports_;
  std::shared_ptr<ConnectionRegistry> registry_ = std::make_shared<ConnectionRegistry>();
  ConnectionSlot::Count connection_count_ = std::make_shared<std::atomic<std::size_t>>();
  ConnectionReserve reserve_;
  std::optional<SocketOwnerLookup> socket_owners_;
};

Listener::Listener(ListenerHost& host, std::string name, const ListenerSettings& settings,
                   const ReservePolicy& reserve)
    : state_(std::make_shared<State>(host, std::move(name), reserve)) {
  state_->reconfigure(settings);
}

Listener::~Listener() { close(); }

void Listener::bind(const ListenEndpoint& endpoint) { state_->bind(endpoint); }
void Listener::start(CodecFactory make_codec, std::shared_ptr<TrafficMeter> meter) {
  state_->start(std::move(make_codec), std::move(meter));
}
void Listener::reconfigure(const ListenerSettings& settings) { state_->reconfigure(settings); }
void Listener::stop_accepting() { state_->stop_accepting(); }
void Listener::close(Duration drain_timeout) { state_->close(drain_timeout); }

}  // namespace scribed
