// Takes what identifies people and machines out of text. docs/report.md says what, and what not.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "reports/masking/addresses.hpp"
#include "reports/masking/sensitive.hpp"

namespace krepro {

/// Have it learn every text before it masks any: one file may name a host that another only uses.
/// A value has the same stand-in in all of them.
class Masker {
 public:
  explicit Masker(std::uint64_t seed);
  ~Masker();

  /// Returns its stand-in.
  std::string add(Sensitive kind, std::string_view value);

  /// For text that may have been masked before: what looks like a stand-in then stays as it is.
  void keep_stand_ins() { keeps_stand_ins_ = true; }

  void learn(std::string_view text);
  void learn_json(const Json& json);

  std::string mask(std::string_view text);
  /// Its keys, numbers and enumerators stay, so that it still reads as what it was.
  Json mask_json(Json json);

 private:
  using TextVisitor = std::function<std::string(std::string_view)>;
  void visit(Json& json, const std::string& key, const TextVisitor& take);
  void visit_members(Json& json, const std::string& key, const TextVisitor& take);
  void hide_whole(Json& json);
  void mask_by_context(Edits& edits);
  void mask_known(Edits& edits);

  struct Known {
    Sensitive kind;
    std::string stand_in;
  };

  AddressMasker addresses_;
  std::map<std::string, Known> known_;  ///< by value, in lower case
  std::map<Sensitive, std::size_t> counts_;
  std::vector<std::string> searched_;
  std::unique_ptr<re2::RE2> search_;
  std::size_t search_size_ = 0;
  bool keeps_stand_ins_ = false;
};

/// Without terminal escapes, which could hide the edges of a name, and without encoded blocks,
/// which could hide anything. Nothing if it is not text.
std::optional<std::string> as_maskable_text(std::string content);

}  // namespace krepro
