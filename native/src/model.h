// A whole model, from a `.lutlm` file or a KenLM binary: its tokenizer, and its kind's engine.
#pragma once

#include <mutex>

#include "completion/completer.h"
#include "container/container.h"
#include "engine.h"
#include "text/speller.h"

namespace lutlm {

// It checks every size and index, and throws std::invalid_argument or a Refusal.
std::unique_ptr<Engine> load_engine(const Contents& contents, const Vocabulary& vocabulary,
                                    const Kernel& kernel);

class Model {
 public:
  // Without an `owner`, the model keeps nothing of `file`. Throws a Refusal that starts with
  // `name`.
  static std::unique_ptr<Model> open(std::string_view file, const std::string& name, Owner owner,
                                     const Kernel& kernel);
  Model(const Contents& contents, const Kernel& kernel);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Vocabulary& vocabulary() const { return tokenizer_.vocabulary(); }
  const Speller& speller() const { return speller_; }
  const Engine& engine() const { return *engine_; }
  // The first call sorts the vocabulary.
  const Completer& completer() const;

 private:
  const Tokenizer tokenizer_;
  const Speller speller_;
  const Spellings spellings_;
  const std::unique_ptr<Engine> engine_;
  mutable std::mutex making_completer_;
  mutable std::unique_ptr<Completer> completer_;
};

}  // namespace lutlm
