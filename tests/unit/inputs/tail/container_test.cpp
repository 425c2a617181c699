#include <gmock/gmock.h>

#include "inputs/tail/containers/kubelet_path.h"
#include "support/container_splitting.h"

namespace scribed::tail {
namespace {

/// Checks that `file` gives the `expected` messages at every read size.
void expect_container_messages(LogFormat format, const LineRules& rules, std::string_view file,
                               const std::vector<std::string>& expected) {
  ContainerSplitter splitter(format, rules, std::chrono::seconds(5));
  for (std::size_t piece_size = 1; piece_size <= file.size(); ++piece_size)
    ASSERT_EQ(split_container_log(splitter, file, piece_size), expected) << piece_size;
}

std::string make_cri_lines(std::initializer_list<std::string_view> lines, int second = 0) {
  std::string file;
  for (const std::string_view line : lines) file += fmt::format("2027-01-10T08:00:{:02}Z {}\n", second, line);
  return file;
}

TEST(ContainerSplitter, JoinsPartialLinesOfEachStream) {
  const std::string file = make_cri_lines({"stdout P a", "stderr P x", "stdout F b", "stdout F", "stdin F ?",
                                           "stderr F:tag y\r", "stdout P open"});
  expect_container_messages(LogFormat::cri, {}, file,
                            {"ab", "", "2027-01-10T08:00:00Z stdin F ?", "xy", "open"});
}

TEST(ContainerSplitter, GroupsEachStreamAfterJoining) {
  const LineRules rules{.multiline = Multiline{Pattern("^ ")}};
  const std::string file =
      make_cri_lines({"stderr F error", "stdout F one", "stderr P  at", "stdout F two", "stderr F  frame"}) +
      make_cri_lines({"stdout F three", "stdout F four"}, 5);
  expect_container_messages(LogFormat::cri, rules, file, {"one", "error\n at frame", "two", "three", "four"});
}

TEST(ContainerSplitter, UnwrapsDockerLinesAndSplitsAtMaxBytes) {
  std::string file;
  for (const char* text : {R"(\u00e9\"\r\n)", "1234", "5678", R"(9\n)", R"(123456789\n)"})
    file += fmt::format(R"({{"log":"{}","stream":"stdout","attrs":{{}},"time":"2027-01-10T08:00:00Z"}}{})",
                        text, '\n');
  expect_container_messages(LogFormat::docker, {.max_bytes = 8}, file + "{\"log\"\n",
                            {"é\"", "12345678", "9", "12345678", "9", "{\"log\""});
}

TEST(KubeletPath, NamesNamespacePodAndContainer) {
  const auto describe_path = [](const std::string& path) {
    const auto attributes = parse_kubelet_path(path);
    return fmt::format("{}/{}/{}", attributes[0].value, attributes[1].value, attributes[2].value);
  };
  EXPECT_EQ(describe_path("/var/log/pods/shop_web-1_0f3a-77/side-car/2.log"), "shop/web-1/side-car");
  EXPECT_EQ(describe_path("/var/log/containers/web-1_shop_side-car-" + std::string(64, 'a') + ".log"),
            "shop/web-1/side-car");
  EXPECT_EQ(describe_path("/var/log/app.log"), "//");
}

}  // namespace
}  // namespace scribed::tail
