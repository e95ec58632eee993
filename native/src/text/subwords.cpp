#include "text/subwords.h"

#include "support/checks.h"

#if defined(LUTLM_SENTENCEPIECE)
#include <sentencepiece_processor.h>

#include <charconv>
#include <set>

#include "text/markers.h"
#include "text/vocabulary.h"
#endif

namespace lutlm {
namespace {

class Unavailable : public Subwords {
 public:
  explicit Unavailable(const char* message) : message_(message) {}

  std::vector<std::string> cut(std::string_view) const override { throw Refusal(message_); }
  std::string bytes_of(std::string_view) const override { throw Refusal(message_); }

 private:
  const char* message_;
};

#if defined(LUTLM_SENTENCEPIECE)

constexpr std::string_view kUnknownPiece = "<unk-piece>";

class SentencePiece : public Subwords {
 public:
  SentencePiece(std::string_view stored, const std::vector<std::string_view>& vocabulary) {
    require(processor_.LoadFromSerializedProto({stored.data(), stored.size()}).ok(),
            "SentencePiece refuses its tokenizer");
    for (const std::string_view token : vocabulary)
      if (token != kEnd && token != kUnknown && !is_piece(token)) other_tokens_.emplace(token);
  }

  std::vector<std::string> cut(std::string_view line) const override {
    const std::string text = encoded(without_markers(decoded(line)));
    std::vector<std::string> all, pieces;
    for (size_t first = 0; first <= text.size();) {
      const size_t stop = std::min(text.find(kUnknown, first), text.size());
      require(processor_.Encode({&text[first], stop - first}, &pieces).ok(),
              "SentencePiece cannot cut this text");
      for (const std::string& piece : pieces)
        all.emplace_back(is_piece(piece) ? std::string_view(piece) : token_for_unknown(piece));
      if (stop < text.size()) all.emplace_back(kUnknown);
      first = stop + kUnknown.size();
    }
    return all;
  }

  std::string bytes_of(std::string_view token) const override {
    if (uint8_t byte; token.size() == 6 && starts_with(token, "<0x") && token[5] == '>' &&
                      std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5])
      return {static_cast<char>(byte)};
    String text = decoded(token);
    std::replace(text.begin(), text.end(), U'\u2581', U' ');
    return encoded(text);
  }

 private:
  bool is_piece(std::string_view text) const {
    const int id = processor_.PieceToId({text.data(), text.size()});
    return !processor_.IsUnknown(id) && !processor_.IsControl(id);
  }

  std::string_view token_for_unknown(std::string_view text) const {
    const std::string_view own_unknown = processor_.IdToPiece(processor_.unk_id());
    for (const std::string_view name : {text, own_unknown, kUnknownPiece})
      if (other_tokens_.count(name)) return name;
    return text == kEnd ? kUnknown : text;
  }

  sentencepiece::SentencePieceProcessor processor_;
  std::set<std::string, std::less<>> other_tokens_;  // of the model, which are not pieces
};

#endif

}  // namespace

std::unique_ptr<Subwords> stored_subwords(const Arrays& arrays) {
  if (arrays.has("hugging_face"))
    return std::make_unique<Unavailable>(
        "The model has a Hugging Face tokenizer, which this library cannot run; cut the text with "
        "that tokenizer, and step through its tokens.");
  [[maybe_unused]] const std::string_view stored = arrays.bytes("sentencepiece");
#if defined(LUTLM_SENTENCEPIECE)
  return std::make_unique<SentencePiece>(stored, arrays.strings("vocabulary"));
#else
  return std::make_unique<Unavailable>(
      "The model cuts text into subwords, and this library was built without SentencePiece; build "
      "it with -DLUTLM_SENTENCEPIECE=ON, or step through tokens that you have cut.");
#endif
}

}  // namespace lutlm
