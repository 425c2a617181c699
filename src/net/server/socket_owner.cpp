#include "net/server/socket_owner.h"

#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <array>
#include <cstddef>
#include <cstring>

namespace scribed {
namespace {

struct Request {
  nlmsghdr header;
  inet_diag_req_v2 body;
};

struct Response {
  nlmsghdr header;
  inet_diag_msg body;  // recv() discards the attributes that follow
};

bool reports_owner_of_closed_socket() {
  static const bool result = [] {
    utsname system{};
    return uname(&system) == 0 && strverscmp(system.release, "6.17") >= 0;
  }();
  return result;
}

bool has_reliable_uid(const inet_diag_msg& socket) {
  const bool is_open = socket.idiag_inode != 0;
  switch (socket.idiag_state) {
    case TCP_ESTABLISHED:
    case TCP_FIN_WAIT2:
      return is_open;
    case TCP_FIN_WAIT1:
      return is_open || reports_owner_of_closed_socket();
    default:  // such as TCP_LISTEN: without a match, the kernel returns any listener on the peer's port
      return false;
  }
}

void copy_address(const IpBytes& address, void* target) {
  const std::size_t size = is_ipv4(address) ? sizeof(in_addr) : sizeof(in6_addr);
  std::memcpy(target, address.data() + address.size() - size, size);
}

}  // namespace

SocketOwnerLookup::SocketOwnerLookup()
    : netlink_(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG)) {
  // A connected netlink socket takes messages from the kernel only.
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  if (::connect(netlink_.get(), reinterpret_cast<const sockaddr*>(&kernel), sizeof kernel) != 0)
    netlink_ = Descriptor();
}

std::optional<uid_t> SocketOwnerLookup::find_owner(const Endpoint& peer, const Endpoint& local) {
  Request request{};
  request.header = {.nlmsg_len = sizeof request,
                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                    .nlmsg_flags = NLM_F_REQUEST,
                    .nlmsg_seq = ++sequence_};
  request.body.sdiag_family = is_ipv4(peer.address) ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  request.body.id = {.idiag_sport = htons(peer.port),
                     .idiag_dport = htons(local.port),
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  copy_address(peer.address, request.body.id.idiag_src);
  copy_address(local.address, request.body.id.idiag_dst);
  if (::send(netlink_.get(), &request, sizeof request, 0) < 0) return std::nullopt;

  // The kernel has queued its response by the time send() returns.
  Response response{};
  ssize_t size = 0;
  do {
    size = ::recv(netlink_.get(), &response, sizeof response, 0);
  } while (size > 0 && response.header.nlmsg_seq != sequence_);
  if (size != sizeof response || response.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      !has_reliable_uid(response.body)) {
    return std::nullopt;
  }
  return response.body.idiag_uid;
}

void suspend_fin_processing(int listener) {
  if (!reports_owner_of_closed_socket()) return;
  // Drops a segment that has the FIN flag and came through the loopback device.
  auto instructions = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(tcphdr, th_flags)),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_FIN, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_HATYPE)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, 0),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
  });
  const sock_fprog program{instructions.size(), instructions.data()};
  // If this fails, the owner of a closed socket is unknown, as on an older kernel.
  ::setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

void resume_fin_processing(int socket) {
  const int unused = 0;
  ::setsockopt(socket, SOL_SOCKET, SO_DETACH_FILTER, &unused, sizeof unused);  // ENOENT without a filter
}

}  // namespace scribed
