// A lutlm model of words as an FST that Kaldi expands on demand.
#pragma once

#include <fstext/deterministic-fst.h>
#include <lutlm.h>

#include <cmath>
#include <string>
#include <unordered_map>
#include <vector>

// Make one for each lattice and thread, since it numbers the states that it meets. They may all
// share the model. Histories merge only where their states are equal, so every cost is exact.
class LutlmFst : public fst::DeterministicOnDemandFst<fst::StdArc> {
 public:
  // `words` is words.txt. It and the model must outlive this.
  LutlmFst(const lutlm_model* model, const fst::SymbolTable& words)
      : model_(model), words_(words), next_(lutlm_state_size(model), '\0') {
    lutlm_start(model, next_.data());
    number_of_next();
  }

  StateId Start() override { return 0; }

  Weight Final(StateId state) override {
    return cost_of(lutlm_step(model_, states_[state]->data(), lutlm_token_id(model_, "</s>", 4),
                              next_.data()));
  }

  bool GetArc(StateId state, Label label, fst::StdArc* arc) override {
    const std::string word = words_.Find(label);
    if (word.empty())
      KALDI_ERR << "No word has the id " << label << "; give the lattice's words.txt.";
    // The model's folding and unit may change a word, or make several tokens of it.
    std::vector<int32_t> tokens(lutlm_tokenize(model_, word.data(), word.size(), nullptr, 0));
    lutlm_tokenize(model_, word.data(), word.size(), tokens.data(), tokens.size());
    const double score = lutlm_step_through(model_, states_[state]->data(), tokens.data(),
                                            tokens.size(), next_.data());
    if (!std::isfinite(score)) return false;
    *arc = fst::StdArc(label, label, cost_of(score), number_of_next());
    return true;
  }

 private:
  static Weight cost_of(double log10_prob) {
    return static_cast<float>(-std::log(10.0) * log10_prob);
  }

  StateId number_of_next() {
    const auto [entry, is_new] = numbers_.try_emplace(next_, states_.size());
    if (is_new) states_.push_back(&entry->first);
    return entry->second;
  }

  const lutlm_model* model_;
  const fst::SymbolTable& words_;
  std::string next_;
  std::unordered_map<std::string, StateId> numbers_;
  std::vector<const std::string*> states_;
};
