// Finds passwords, tokens and keys, by their shape or by the words around them.
#pragma once

#include "reports/masking/edits.hpp"

namespace krepro {

void find_secrets(const Edits& text, const std::function<void(std::string_view)>& take);

/// Whether a variable or an option of that name, with that value, holds a secret.
bool is_secret_setting(std::string_view name, std::string_view value);

/// The same of a variable that the user set for a run. Its name may be anything, so it is a secret
/// unless the name or the value shows that it is a setting.
bool is_secret_variable(std::string_view name, std::string_view value);

/// What a message has where a name or a value might be, as in "token: invalid" or "host: unknown".
bool is_word_of_a_message(std::string_view value);

}  // namespace krepro
