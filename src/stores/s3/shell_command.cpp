#include "stores/s3/shell_command.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "util/descriptor.h"

namespace scribed {
namespace {

constexpr std::size_t max_command_output_size = 1024 * 1024;

/// Starts the shell in a process group of its own, with default signal handling and no other descriptor.
pid_t spawn_shell(std::string_view name, std::string command, const Descriptor& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), command.data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, shell.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw_system_error("start", name, error);
  return pid;
}

}  // namespace

std::string run_shell_command(std::string_view name, const std::string& command, Duration timeout) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("create a pipe for", name);
  const Descriptor reader(ends[0]);
  const pid_t pid = spawn_shell(name, command, Descriptor(ends[1]));

  const TimePoint deadline = std::chrono::steady_clock::now() + timeout;
  std::string output;
  int status = 0;
  pollfd readable{reader.get(), POLLIN, 0};
  // After the end of the output, poll() ignores the negative descriptor and only sleeps.
  while (readable.fd >= 0 || ::waitpid(pid, &status, WNOHANG) == 0) {
    const bool is_too_long = output.size() > max_command_output_size;
    if (is_too_long || std::chrono::steady_clock::now() > deadline) {
      ::kill(-pid, SIGKILL);
      ::waitpid(pid, nullptr, 0);
      if (is_too_long) throw Error("{} printed more than {} bytes", name, max_command_output_size);
      throw Error("{} timed out after {} s", name, timeout / std::chrono::seconds(1));
    }
    if (::poll(&readable, 1, 10) <= 0) continue;
    std::array<char, 4096> block{};
    const ssize_t count = ::read(reader.get(), block.data(), block.size());
    if (count > 0) output.append(block.data(), count);
    if (count == 0) readable.fd = -1;
  }
  if (WIFSIGNALED(status)) throw Error("{} was ended by signal {}", name, WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) throw Error("{} exited with status {}", name, WEXITSTATUS(status));
  return output;
}

}  // namespace scribed
