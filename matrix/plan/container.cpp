#include "matrix/plan/container.hpp"

#include "base/text.hpp"

namespace krepro {

std::string container_wrap(const std::string& image, const std::vector<std::string>& options) {
  std::vector<std::string> last = options;
  last.push_back(image);
  // Without --init the test would be PID 1, which no default signal stops.
  return R"sh(docker run --rm -i --init --pull never --label "krepro=$(id -u)" --gpus all )sh"
         "--network host --ipc host --device /dev/infiniband --cap-add IPC_LOCK "
         "--ulimit memlock=-1 --ulimit stack=67108864 --entrypoint= " +
         shell_line(last);
}

}  // namespace krepro
