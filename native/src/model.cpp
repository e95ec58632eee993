#include "model.h"

#include <future>

#include "assembly/loading.h"
#include "kenlm/engine.h"
#include "mixture.h"
#include "ngram/trie.h"
#include "support/checks.h"

namespace lutlm {
namespace {

constexpr int kDeepestMixture = 32;
// The checksum of a smaller file takes less time than a thread does to start.
[[maybe_unused]] constexpr size_t kFewestBytesForThread = 1 << 18;

void require_runnable(const std::string& kind) {
  if (kind == "assembly" || kind == "ngram" || kind == "kenlm" || kind == "mixture") return;
  if (kind == "checkpoint")
    throw Refusal(
        "The file is a checkpoint, not a model; finish it by running the same `lutlm train` "
        "command with --resume.");
  if (kind == "personal")
    throw Refusal(
        "The model has a user's layer, which only Python runs; open the model without the layer.");
  for (const char* known : {"automaton", "backoff-automaton", "network", "baseline"})
    if (kind == known)
      throw Refusal("The model is of the kind " + in_quotes(kind) +
                    ", which only Python runs; make n-grams of it with `lutlm convert`.");
  throw Refusal("The model is of an unknown kind, " + in_quotes(kind) + "; upgrade lutlm.");
}

std::unique_ptr<Engine> load_within(int depth, const Contents& contents,
                                    const Vocabulary& vocabulary, const Kernel& kernel) {
  require_runnable(contents.kind);
  if (contents.kind == "assembly") return load_assembly(contents, vocabulary, kernel);
  if (contents.kind == "ngram") return std::make_unique<Trie>(contents, vocabulary);
  if (contents.kind == "kenlm") return std::make_unique<KenlmEngine>(contents, vocabulary);
  static_assert(kDeepestMixture == 32);
  require(depth < kDeepestMixture, "its mixtures lie over 32 deep within each other");
  auto mixture = std::make_unique<Mixture>(vocabulary);
  const std::vector<Json> entries = contents.description["models"].items();
  require(!entries.empty(), "a mixture has no models");
  for (size_t number = 0; number < entries.size(); number++) {
    const Json& entry = entries[number];
    const Contents inner{std::string(entry["kind"].text()), entry["description"],
                         contents.arrays.under(std::to_string(number))};
    const Vocabulary own(inner.arrays);
    mixture->add(load_within(depth + 1, inner, own, kernel), own, vocabulary, entry);
  }
  return mixture;
}

std::unique_ptr<Model> load_unchecked(std::string_view file, const std::string& name, Owner owner,
                                      const Kernel& kernel) {
  try {
    std::string vocabulary;
    const Contents contents = kenlm::is_binary(file)
                                  ? kenlm_contents(file, std::move(owner), vocabulary)
                                  : read_contents(file, name, std::move(owner));
    require_runnable(contents.kind);
    return std::make_unique<Model>(contents, kernel);
  } catch (const std::invalid_argument& fault) {
    invalid_file(name, fault.what());
  }
}

}  // namespace

std::unique_ptr<Engine> load_engine(const Contents& contents, const Vocabulary& vocabulary,
                                    const Kernel& kernel) {
  return load_within(0, contents, vocabulary, kernel);
}

// The checksum takes about as long as all else, so another thread works it out meanwhile.
std::unique_ptr<Model> Model::open(std::string_view file, const std::string& name, Owner owner,
                                   const Kernel& kernel) {
  if (kenlm::is_binary(file)) return load_unchecked(file, name, std::move(owner), kernel);
  check_opening(file, name);
  const auto check = [&] { check_checksum(file, name); };
#if !defined(__wasm__)
  if (file.size() >= kFewestBytesForThread) {
    // It is deferred if the host allows no thread.
    std::future<void> checked = std::async(std::launch::async | std::launch::deferred, check);
    std::unique_ptr<Model> model;
    try {
      model = load_unchecked(file, name, owner, kernel);
    } catch (...) {
      checked.get();  // damage is the cause of any other fault
      throw;
    }
    checked.get();
    return model;
  }
#endif
  check();
  return load_unchecked(file, name, owner, kernel);
}

Model::Model(const Contents& contents, const Kernel& kernel)
    : tokenizer_(contents.description["unit"].text(), contents.arrays),
      speller_(contents.arrays.under("speller")),
      spellings_(contents.arrays.under("habits")),
      engine_(load_engine(contents, vocabulary(), kernel)) {}

const Completer& Model::completer() const {
  const std::lock_guard<std::mutex> lock(making_completer_);
  if (!completer_) completer_ = std::make_unique<Completer>(tokenizer_, spellings_);
  return *completer_;
}

}  // namespace lutlm
