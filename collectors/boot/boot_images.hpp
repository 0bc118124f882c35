// The kernels and initrds in /boot, which are too large to copy from a node.
#pragma once

#include <map>

#include "base/root.hpp"

namespace krepro {

struct BootImage {
  std::uint64_t size = 0;
  std::string damage{};    ///< what unpacking it ran into
  std::string obstacle{};  ///< why it could not be unpacked, such as a missing tool
  bool is_of_unknown_format = false;
};

/// Defines `survey_images`, which prints "NAME SIZE COMPLAINT" for each of them in the folder that
/// it is given. The complaint is what the node's own tools said as they unpacked an initrd.
constexpr std::string_view kSurveyImages = R"sh(unpack() {
  [ -r "$file" ] || { echo permission denied; return; }
  at=1; from() { tail -c "+$at" "$file"; }
  while from | head -c 5 | grep -q 07070; do
    said=$(from | cpio -it 2>&1 >/dev/null | tail -n 1); blocks=${said%% block*}
    case $blocks in ''|0*|*[!0-9]*) echo "${said:-cpio failed}"; return;; esac
    at=$((at + blocks * 512))
  done
  case $at$(from | od -An -N2 -tx1) in
    *' 1f 8b') set -- gzip;; *' 28 b5') set -- zstd -q;; *' fd 37'|*' 5d 00') set -- xz --single-stream;;
    *' 42 5a') set -- bzip2;; *' 02 21') set -- lz4 -q;; *' 89 4c') set -- lzop;;
    '1 00 00') echo corrupt: it starts with zeros; return;;
    *' 00 00') return;; *' '*) echo of no known format; return;; *) return;;
  esac
  said=$(from | "$@" -t 2>&1) || echo "${said:-$1 failed}"
}
survey_images() {
  for file in "$1"/vmlinuz-* "$1"/initrd.img-*; do
    [ ! -f "$file" ] || echo "${file##*/} $(stat -Lc %s "$file") $(case ${file##*/} in initrd*) unpack;; esac |
      tr -cs '[:graph:]' ' ' | head -c 200)"
  done
}
)sh";

/// Where a copy of a node's files has what that printed, in place of the images.
constexpr const char* kImageSurvey = "/krepro/images";

/// By file name.
std::map<std::string, BootImage> survey_images(const Root& root);

}  // namespace krepro
