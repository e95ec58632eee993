// From the text before a word to the model's state there.
#pragma once

#include "completion/casing.h"
#include "engine.h"

namespace lutlm {

struct Context {
  State state;
  bool starts_line;
};

// A model that `forgets` reads only the end of a long text.
Context read_context(const Engine& engine, bool forgets, const Tokenizer& tokenizer,
                     const Casing& casing, StringView text);

}  // namespace lutlm
