// The health and control service that every Scribe server also answers.
// In scribed, the administrators are root, the server's user and the members of admin_group, on loopback.

namespace cpp facebook.fb303
namespace java com.facebook.fb303
namespace perl Facebook.FB303
namespace py fb303

enum fb_status {
  DEAD = 0,
  STARTING = 1,
  ALIVE = 2,
  STOPPING = 3,
  STOPPED = 4,
  WARNING = 5,
}

service FacebookService {
  string getName()
  string getVersion()

  /** WARNING while any store, input or the journal has a complaint. */
  fb_status getStatus()
  string getStatusDetails()

  /** Names are CATEGORY:NAME, each summed in scribe_overall:NAME. */
  map<string, i64> getCounters()
  i64 getCounter(1: string key)

  /** Administrators only. */
  void setOption(1: string key, 2: string value)
  string getOption(1: string key)
  map<string, string> getOptions()

  /** Always empty. */
  string getCpuProfile(1: i32 seconds)

  /** Unix time of start-up. */
  i64 aliveSince()

  /** Reads the config again. Administrators only. */
  oneway void reinitialize()

  /** Stops intake, drains and exits. Administrators only. */
  oneway void shutdown()
}
