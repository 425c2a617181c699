#include "net/datagram_listener.h"

#include <linux/sock_diag.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/datagram_protocol.hpp>

namespace scribed {
namespace {

constexpr std::size_t datagrams_per_call = 16;
constexpr std::size_t max_udp_size = 64 * 1024;
// Above the default of net.core.wmem_max, which bounds what a local sender can write.
constexpr std::size_t max_unix_datagram_size = 256 * 1024;
constexpr std::size_t max_datagram_batch_count = 4096;
constexpr std::size_t max_datagram_batch_size = 512 * 1024;
constexpr int receive_buffer_size = 16 * 1024 * 1024;

Descriptor bind_datagram_socket(const Address& address) {
  namespace asio = boost::asio;
  using asio::ip::udp;
  asio::io_context io;
  if (address.port == 0) {
    asio::local::datagram_protocol::socket socket(io, asio::local::datagram_protocol::endpoint(address.host));
    return Descriptor(socket.release());
  }
  udp::socket socket(io);
  udp::endpoint endpoint(asio::ip::make_address(address.host.empty() ? "::" : address.host), address.port);
  boost::system::error_code no_ipv6;
  if (address.host.empty() && socket.open(udp::v6(), no_ipv6)) endpoint = {udp::v4(), address.port};
  if (!socket.is_open()) socket.open(endpoint.protocol());
  if (endpoint.address().is_v6()) socket.set_option(asio::ip::v6_only(!address.host.empty()));
  // The first needs CAP_NET_ADMIN, and the second is capped by net.core.rmem_max.
  if (::setsockopt(socket.native_handle(), SOL_SOCKET, SO_RCVBUFFORCE, &receive_buffer_size,
                   sizeof receive_buffer_size) != 0)
    socket.set_option(asio::socket_base::receive_buffer_size(receive_buffer_size));
  socket.bind(endpoint);
  return Descriptor(socket.release());
}

}  // namespace

DatagramListener::DatagramListener(Environment& env, std::string name, const Address& address,
                                   std::vector<IpRange> allow_from, Handler handler)
    : env_(env),
      name_(std::move(name)),
      allow_from_(std::move(allow_from)),
      handler_(std::move(handler)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)),
      max_datagram_size_(address.port == 0 ? max_unix_datagram_size : max_udp_size),
      receive_buffer_(std::make_unique_for_overwrite<char[]>(datagrams_per_call * max_datagram_size_)) {
  if (!stop_event_) throw_system_error("create", "an eventfd");
  try {
    socket_ = bind_datagram_socket(address);
  } catch (const boost::system::system_error& error) {
    throw Error("cannot listen on {}{}: {}", address.port == 0 ? "" : "UDP ",
                address.host.empty() ? fmt::format("port {}", address.port) : address.to_string(),
                error.code().message());
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void DatagramListener::run(const std::stop_token& stop) {
  // After the stop, it delivers what the socket holds, for a bounded time.
  constexpr Duration drain_timeout = std::chrono::milliseconds(250);
  const std::stop_callback wake(stop, [this] { ::eventfd_write(stop_event_.get(), 1); });
  std::array<pollfd, 2> events{{{socket_.get(), POLLIN, 0}, {stop_event_.get(), POLLIN, 0}}};
  for (TimePoint deadline = never; env_.clock.now() < deadline;) {
    ::poll(events.data(), events.size(), -1);
    if (stop.stop_requested()) deadline = std::min(deadline, env_.clock.now() + drain_timeout);
    bool has_more = true;
    for (std::size_t count = 0;
         has_more && count < max_datagram_batch_count && arena_.get_capacity() < max_datagram_batch_size;
         count += datagrams_per_call)
      has_more = receive();
    try {
      if (!datagrams_.empty()) handler_(datagrams_, stop);
    } catch (const std::exception& error) {
      count_drops(datagrams_.size(), error.what());
    }
    datagrams_.clear();
    arena_.clear();
    count_kernel_drops();
    if (deadline != never && !has_more) return;
  }
}

bool DatagramListener::receive() {
  std::array<mmsghdr, datagrams_per_call> headers{};
  std::array<iovec, datagrams_per_call> buffers;
  std::array<sockaddr_storage, datagrams_per_call> senders;
  for (std::size_t index = 0; index < datagrams_per_call; ++index) {
    buffers[index] = {receive_buffer_.get() + index * max_datagram_size_, max_datagram_size_};
    senders[index].ss_family = AF_UNSPEC;
    headers[index].msg_hdr = {.msg_name = &senders[index],
                              .msg_namelen = sizeof(sockaddr_storage),
                              .msg_iov = &buffers[index],
                              .msg_iovlen = 1};
  }
  const int count = ::recvmmsg(socket_.get(), headers.data(), headers.size(), MSG_DONTWAIT, nullptr);
  for (int index = 0; index < count; ++index) {
    const std::optional<IpBytes> sender = get_ip(reinterpret_cast<const sockaddr*>(&senders[index]));
    if (sender && !is_allowed(allow_from_, *sender)) {
      count_drops(1, fmt::format("allow_from does not list {}", format_ip(*sender)));
      continue;
    }
    if ((headers[index].msg_hdr.msg_flags & MSG_TRUNC) != 0) {
      count_drops(1, fmt::format("the size limit is {} bytes", max_datagram_size_));
      continue;
    }
    if (sender && *sender != last_sender_) {
      last_sender_ = *sender;
      last_host_ = is_loopback(*sender) ? "" : format_ip(*sender);
    }
    datagrams_.push_back(
        {arena_.copy({static_cast<const char*>(buffers[index].iov_base), headers[index].msg_len}),
         arena_.copy(last_host_)});
  }
  return std::cmp_equal(count, datagrams_per_call);
}

void DatagramListener::count_kernel_drops() {
  std::array<std::uint32_t, SK_MEMINFO_VARS> values{};
  socklen_t size = sizeof values;
  if (::getsockopt(socket_.get(), SOL_SOCKET, SO_MEMINFO, values.data(), &size) != 0) return;
  const std::uint32_t count =
      values[SK_MEMINFO_DROPS] - std::exchange(kernel_drop_count_, values[SK_MEMINFO_DROPS]);
  if (count > 0)
    count_drops(count, fmt::format("the kernel's receive buffer of {} bytes was full; see net.core.rmem_max",
                                   values[SK_MEMINFO_RCVBUF]));
}

void DatagramListener::count_drops(std::size_t count, std::string_view cause) {
  env_.counters.overall().add(Counter::datagrams_dropped, count);
  log_.write_warning(fmt::format("{}: dropped {} datagrams: {}", name_, count, cause));
}

}  // namespace scribed
