// Copies GRUB's generated entries into ours. Nothing here touches a file.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace krepro {

constexpr const char* kTrialEntry = "krepro-trial";
/// In grubenv: "entered", then "loaded", as the trial entry gets on.
constexpr const char* kStageVariable = "krepro_stage";

struct GrubEntry {
  std::vector<std::string> preamble;  ///< the commands that find the disk
  std::string image;                  ///< as GRUB names it
  std::string arguments;              ///< as the kernel would show them
  std::vector<std::string> initrds;
  std::string devicetree;
  bool has_vt_handoff =
      false;  ///< Ubuntu's variable, which its preamble sets for the splash screen
};

/// The first entry for that kernel, which is never its recovery mode. Throws Error for one whose
/// script does more than we can follow.
std::optional<GrubEntry> find_entry(std::string_view grub_cfg, const std::string& release);

/// One word that GRUB takes as it is.
std::string grub_quote(std::string_view word);

struct BootMenu {
  GrubEntry home;
  std::string home_release;
  bool prefers_copy = false;  ///< of home's image and initrd, in the folder krepro beside them
  std::optional<GrubEntry> trial{};
};

/// For the end of custom.cfg, which grub.cfg reads last. Whatever grub.cfg's own default is or
/// becomes, home boots, unless next_entry named the trial and GRUB has managed to clear it.
std::string render_menu(const BootMenu& menu);

}  // namespace krepro
