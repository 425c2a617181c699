#include "inputs/tail/containers/kubelet_path.h"

#include <re2/re2.h>

namespace scribed::tail {

std::array<Attribute, 3> parse_kubelet_path(std::string_view path) {
  // No Kubernetes name contains an underscore.
  static const RE2 pod_log(R"((?:^|/)([^/_]+)_([^/_]+)_[0-9a-f-]+/([^/_]+)/\d+\.log[^/]*$)", RE2::Latin1);
  static const RE2 container_link(R"((?:^|/)([^/_]+)_([^/_]+)_([^/_]+)-[0-9a-f]{64}\.log$)", RE2::Latin1);
  const re2::StringPiece text(path.data(), path.size());
  re2::StringPiece name_space;
  re2::StringPiece pod;
  re2::StringPiece container;
  if (!RE2::PartialMatch(text, pod_log, &name_space, &pod, &container))
    RE2::PartialMatch(text, container_link, &pod, &name_space, &container);
  return {{{"namespace", {name_space.data(), name_space.size()}},
           {"pod", {pod.data(), pod.size()}},
           {"container", {container.data(), container.size()}}}};
}

}  // namespace scribed::tail
