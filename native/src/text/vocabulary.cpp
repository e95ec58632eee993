#include "text/vocabulary.h"

#include "support/checks.h"

namespace lutlm {
namespace {

int32_t place_of(std::string_view token, const std::vector<std::string_view>& tokens) {
  const auto found = std::find(tokens.begin(), tokens.end(), token);
  return found == tokens.end() ? kOutside : static_cast<int32_t>(found - tokens.begin());
}

}  // namespace

Vocabulary::Vocabulary(const std::vector<std::string_view>& tokens)
    : end_(place_of(kEnd, tokens)),
      unknown_(place_of(kUnknown, tokens)),
      index_(tokens, end_, unknown_) {
  require(end_ != kOutside, "the vocabulary lacks </s>");
  require(!index_.repeats_a_word(), "the vocabulary repeats a token, or has <s>");
}

}  // namespace lutlm
