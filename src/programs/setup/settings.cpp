#include "programs/setup/settings.h"

#include "config/system_sources.h"
#include "programs/setup/forwarding_loops.h"

namespace scribed {

AppOptions read_app_options(Options& options) {
  return {read_listener_options(options), read_access_options(options), read_http_options(options),
          read_log_options(options)};
}

Settings read_settings(const std::string& path, Environment& env, const Registry& registry,
                       const ConfigDefaults& defaults, Diagnostics& diagnostics) {
  Settings settings;
  ConfigDefaults system_defaults = defaults;
  system_defaults.sources = make_system_sources();
  int tls_line = 0;
  int http_line = 0;
  try {
    settings.server = read_config(
        system_defaults.sources.read_file(path), env, registry, system_defaults,
        [&](Options& options) {
          settings.app = read_app_options(options);
          tls_line = options.line("tls_port");
          http_line = options.line("http_port");
        },
        diagnostics);
  } catch (const std::exception& error) {
    diagnostics.error(0, error.what());
  }
  if (settings.app.listener.tls_port == settings.server.engine.port)
    diagnostics.error(tls_line, "tls_port equals port");
  if (const std::uint16_t port = settings.app.http.port;
      port != 0 && (port == settings.server.engine.port || port == settings.app.listener.tls_port)) {
    diagnostics.error(http_line, "http_port must differ from port and tls_port");
  }
  check_forwarding_loops(settings.server.upstreams, settings, diagnostics);
  settings.source_map = diagnostics.get_source_map();
  return settings;
}

std::vector<std::string> keys_needing_restart(const Settings& running, const Settings& expected) {
  const EngineOptions& was = running.server.engine;
  const EngineOptions& is = expected.server.engine;
  std::vector<std::string> keys;
  const auto note = [&](const char* key, bool differs) {
    if (differs) keys.emplace_back(key);
  };
  note("port", was.port != is.port);
  note("host_name", was.host_name != is.host_name);
  note("num_thrift_server_threads",
       running.app.listener.io_thread_count != expected.app.listener.io_thread_count);
  note("state_dir", was.state_dir != is.state_dir);
  note("journal_sync", was.journal_sync != is.journal_sync);
  note("journal_max_size", was.journal_max_size != is.journal_max_size);
  note("max_memory", was.max_memory != is.max_memory);
  note("check_interval", was.check_interval != is.check_interval);  // unchanged stores keep the old one
  note("bind_address", running.app.listener.bind_addresses != expected.app.listener.bind_addresses);
  note("tls_bind_address",
       running.app.listener.bind_addresses == expected.app.listener.bind_addresses &&
           running.app.listener.tls_bind_addresses != expected.app.listener.tls_bind_addresses);
  note("tls_port", running.app.listener.tls_port != expected.app.listener.tls_port);
  note("http_port", running.app.http.port != expected.app.http.port);
  note("http_address", running.app.http.address != expected.app.http.address);
  return keys;
}

}  // namespace scribed
