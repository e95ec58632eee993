// Shallow fusion for whisper.cpp: adds a lutlm model's log probabilities to Whisper's logits.
// The model must have been made with `--tokenizer openai/whisper-tiny`, or another Whisper's.
#pragma once

#include <lutlm.h>
#include <whisper.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

class Fusion {
 public:
  // Both models must outlive it.
  Fusion(whisper_context* whisper, const lutlm_model* model, float weight)
      : model_(model), weight_(weight), unknown_(lutlm_token_id(model, "<unk>", 5)) {
    for (whisper_token token = 0; token < whisper_token_eot(whisper); token++) {
      const std::string spelt = spelling(whisper_token_to_str(whisper, token));
      ids_.push_back(spelt.empty() ? unknown_ : lutlm_token_id(model, spelt.data(), spelt.size()));
    }
    ids_.push_back(lutlm_token_id(model, "</s>", 4));
    unseen_ = std::count(ids_.begin(), ids_.end(), unknown_);
    if (std::string(lutlm_unit(model)) != "subword" || unknown_ < 0 ||
        ids_.size() - unseen_ < 0.99 * (lutlm_vocabulary_size(model) - 2))
      throw std::runtime_error("The model's tokens are not Whisper's; train it with --tokenizer.");
  }

  void attach(whisper_full_params& parameters) {
    parameters.logits_filter_callback_user_data = this;
    parameters.logits_filter_callback = [](whisper_context*, whisper_state*,
                                           const whisper_token_data* tokens, int count,
                                           float* logits, void* fusion) {
      static_cast<const Fusion*>(fusion)->add_to(logits, tokens, count);
    };
  }

 private:
  // Hugging Face spells each byte that is not visible in Latin-1 as a character from U+0100 on.
  static std::string spelling(const std::string& bytes) {
    std::string spelt;
    for (const unsigned char byte : bytes) {
      const int point = byte <= 32                   ? 256 + byte
                        : 127 <= byte && byte <= 160 ? 289 + byte - 127
                        : byte == 173                ? 323
                                                     : byte;
      if (point >= 128) spelt += static_cast<char>(0xC0 | point >> 6);
      spelt += static_cast<char>(point < 128 ? point : 0x80 | (point & 63));
    }
    return spelt;
  }

  double log_total(const float* logits) const {
    const float highest = *std::max_element(logits, logits + ids_.size());
    double total = 0;
    for (size_t at = 0; at < ids_.size(); at++) total += std::exp(logits[at] - highest);
    return highest + std::log(total);
  }

  // Beams call this at the same time, and do not say which they are. Reading the tokens again
  // takes microseconds, so it keeps no state and needs no lock.
  void add_to(float* logits, const whisper_token_data* tokens, int count) const {
    std::vector<int32_t> text;
    for (int at = 0; at < count; at++)
      if (static_cast<size_t>(tokens[at].id) < ids_.size()) text.push_back(ids_[tokens[at].id]);
    std::vector<char> state(lutlm_state_size(model_));
    lutlm_start(model_, state.data());
    lutlm_step_through(model_, state.data(), text.data(), text.size(), state.data());
    std::vector<double> probabilities(lutlm_vocabulary_size(model_));
    const double before = log_total(logits);
    if (!std::isfinite(before) || lutlm_distribution(model_, state.data(), probabilities.data()))
      return;
    probabilities[unknown_] /= std::max<size_t>(unseen_, 1);  // they share it
    for (size_t at = 0; at < ids_.size(); at++)
      logits[at] += weight_ * static_cast<float>(std::log(probabilities[ids_[at]]));
    // The text keeps its total, or timestamps would gain on it.
    const auto lost = static_cast<float>(before - log_total(logits));
    for (size_t at = 0; at < ids_.size(); at++) logits[at] += lost;
  }

  const lutlm_model* model_;
  float weight_;
  int32_t unknown_;
  std::vector<int32_t> ids_;  // the model's, for Whisper's text tokens and then its end
  size_t unseen_;
};
