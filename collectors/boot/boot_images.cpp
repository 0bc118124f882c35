#include "collectors/boot/boot_images.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/error.hpp"
#include "base/process.hpp"

namespace krepro {
namespace {

std::string run_survey(const Root& root) {
  const std::string script =
      "export LC_ALL=C; exec 2>/dev/null\n" + std::string(kSurveyImages) + R"(survey_images "$1")";
  const Finished survey =
      run_command({{"sh", "-c", script, "sh", root / "/boot"}}, std::chrono::minutes(5));
  if (!survey.succeeded())
    throw Error("cannot read the initrds: " + survey.describe(), "Check the disk that holds /boot");
  return survey.output;
}

bool mentions(std::string_view complaint, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return boost::icontains(complaint, phrase); });
}

BootImage judge_image(std::uint64_t size, std::string_view complaint) {
  BootImage image{size};
  if (mentions(complaint,
               {"unexpected end", "premature end", "ends unexpectedly", "unfinished stream",
                "crc error", "corrupt", "format violated", "checksum", "length error",
                "decoding error", "data integrity", "input/output error"})) {
    image.damage = complaint;
  } else if (complaint == "of no known format") {
    image.is_of_unknown_format = true;
  } else if (!mentions(complaint, {"trailing garbage", "unsupported format", "unknown header"})) {
    // The kernel takes padding, a boot configuration or another archive after a whole stream.
    image.obstacle = complaint;
  }
  return image;
}

}  // namespace

std::map<std::string, BootImage> survey_images(const Root& root) {
  const std::string survey =
      fs::exists(root / kImageSurvey) ? read_file(root / kImageSurvey) : run_survey(root);
  std::map<std::string, BootImage> images;
  for (const std::string_view line : split_lines(survey)) {
    const auto fields = split(line, " ");
    if (fields.size() < 2) continue;
    images[std::string(fields[0])] = judge_image(
        parse_integer<std::uint64_t>(fields[1]).value_or(0), trim({fields[1].end(), line.end()}));
  }
  return images;
}

}  // namespace krepro
