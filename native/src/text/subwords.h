// Cutting text into subwords, which is another library's work.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "container/arrays.h"

namespace lutlm {

class Subwords {
 public:
  virtual ~Subwords() = default;

  // Of a folded line, as `Tokenizer.cut` in Python. An unknown piece may be its own text.
  virtual std::vector<std::string> cut(std::string_view line) const = 0;
  // The UTF-8 that a token stands for, which may be a part of a character.
  virtual std::string bytes_of(std::string_view token) const = 0;
};

// The model's own tokenizer. If this build cannot run it, each call throws a Refusal.
std::unique_ptr<Subwords> stored_subwords(const Arrays& arrays);

}  // namespace lutlm
