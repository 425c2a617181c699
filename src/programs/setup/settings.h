#pragma once

#include "admin/access_policy.h"
#include "admin/http_options.h"
#include "engine/server_config.h"
#include "inputs/thrift/listener_options.h"
#include "programs/setup/console_log.h"

namespace scribed {

/// The top-level keys that are not the engine's.
struct AppOptions {
  ListenerOptions listener;
  AccessOptions access;
  HttpOptions http;
  LogOptions log;
};

AppOptions read_app_options(Options& options);

/// All that a config file says.
struct Settings {
  ServerConfig server;
  AppOptions app;
  SourceMap source_map{};
};

/// Reads and checks the file. The result is usable unless `diagnostics` has failed.
Settings read_settings(const std::string& path, Environment& env, const Registry& registry,
                       const ConfigDefaults& defaults, Diagnostics& diagnostics);

/// The keys that differ between the two and take effect only at start-up.
std::vector<std::string> keys_needing_restart(const Settings& running, const Settings& expected);

}  // namespace scribed
