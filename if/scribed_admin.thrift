// What scribed answers on its Thrift port beyond fb303. scribe_ctrl is its client.

include "fb303.thrift"

namespace * scribed.admin

struct ReloadReport {
  1: bool ok,
  /** Errors, warnings, and keys that need a restart. */
  2: list<string> lines,
}

struct TappedMessage {
  1: binary category,
  /** The first 4,096 bytes. */
  2: binary text,
  /** Of the whole message. */
  3: i64 size,
  /** Matching messages after this one that the sample had no room for. */
  4: i64 skipped_count,
}

/** The numbered files of one file store. `directory` and `base` may have the wildcards of api/output_pattern.h. */
struct FileOutput {
  /** As the config has it, with the names of its placeholders. */
  1: binary target,
  /** Absolute. */
  2: binary directory,
  3: binary base,
  /** 0: text. 1: JSON lines. 2: TFileTransport. */
  4: i8 encoding,
  5: i64 chunk_size,
  6: bool is_dated,
  /** Several categories are written to it. */
  7: bool is_shared,
  8: bool has_newlines,
  9: bool has_categories,
  10: bool has_meta_trailer,
}

service ScribedAdmin extends fb303.FacebookService {
  /** Like reinitialize, but waits for the result. Administrators only. */
  ReloadReport reload()

  /** Fails with the reason if the caller's shutdown() would be refused, which a one-way call cannot report. */
  void authorizeShutdown()

  /** The JSON of /status. */
  string getStatusJson()

  /** The stores that a category reaches, as JSON. */
  string getRouteJson(1: binary category)

  /** The same, with what each filter does to the message. Administrators only, since it reveals patterns. */
  string getMessageRouteJson(1: binary category, 2: binary message)

  /** The local files that a category reaches. Each inner list holds one copy of its messages. */
  list<list<FileOutput>> getFileOutputs(1: binary category)

  /**
   * Up to 100 messages accepted since the last call with this id, which the caller picks. The pattern is a
   * category, or a prefix and '*'. A tap ends when it is not read for five seconds. Administrators only.
   */
  list<TappedMessage> tap(1: i64 id, 2: binary pattern)
}
