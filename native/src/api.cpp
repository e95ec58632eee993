// `lutlm.h`. No exception gets past these functions.
#if !defined(_WIN32)
#define LUTLM_API __attribute__((visibility("default")))
#elif defined(LUTLM_SHARED)
#define LUTLM_API __declspec(dllexport)
#endif
#include <lutlm.h>

#include <cmath>
#include <cstdlib>

#include "container/mapped_file.h"
#include "kernels/dispatch.h"
#include "model.h"
#include "support/checks.h"

using namespace lutlm;

namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr size_t kBytesPerBatch = 1 << 20;  // so that a caller's whole corpus is never copied

thread_local char last_error[1024];

const Model& model_of(const lutlm_model* model) { return *reinterpret_cast<const Model*>(model); }
const Engine& engine_of(const lutlm_model* model) { return model_of(model).engine(); }
const uint8_t* bytes_of(const void* state) { return static_cast<const uint8_t*>(state); }
uint8_t* bytes_of(void* state) { return static_cast<uint8_t*>(state); }

// It is cut between characters.
void write_message(std::string_view message, char* place, size_t size) {
  if (!place || !size) return;
  size_t kept = std::min(message.size(), size - 1);
  while (kept && kept < message.size() && (message[kept] & 0xC0) == 0x80) kept--;
  *std::copy_n(message.data(), kept, place) = '\0';
}

template <typename Result, typename Work>
Result or_else(Result failure, Work work) noexcept {
  try {
    return static_cast<Result>(work());
  } catch (const std::bad_alloc&) {
    write_message("There is not enough memory; free some, or give a smaller model or less text.",
                  last_error, sizeof last_error);
  } catch (const std::exception& error) {
    write_message(error.what(), last_error, sizeof last_error);
  }
  return failure;
}

const Kernel& chosen_kernel() {
  const char* forced = std::getenv("LUTLM_KERNEL");
  return forced && *forced ? find_kernel(forced) : *available_kernels().front();
}

template <typename Open>
lutlm_model* opened(char* error, size_t error_size, Open open) {
  Model* model = or_else<Model*>(nullptr, [&] { return open().release(); });
  write_message(model ? "" : last_error, error, error_size);
  return reinterpret_cast<lutlm_model*>(model);
}

Encoded encode(const lutlm_model* model, std::string_view line, bool notes_unknown = false) {
  std::string spare;
  return model_of(model).tokenizer().encode(as_text(line, spare), notes_unknown);
}

bool are_predicted(const lutlm_model* model, View<int32_t> tokens) {
  return all_within(tokens, 0, model_of(model).vocabulary().begin() - 1);
}

void check_ids(const lutlm_model* model, View<int32_t> tokens) {
  if (!all_within(tokens, kOutside, model_of(model).vocabulary().begin()))
    throw Refusal("No token has one of these ids; take them from lutlm_token_id.");
}

void score_lines(const lutlm_model* model, const Text& text, double* scores) {
  const Encoded lines = model_of(model).tokenizer().encode(text);
  const View<int32_t> ids = view_of(lines.ids);
  if (are_predicted(model, ids)) {
    for (const double each :
         engine_of(model).score_many(ids, view_of(lines.stops), Totals::kByLine))
      *scores++ = each;
    return;
  }
  for (size_t line = 0, first = 0; line < text.lines(); first = lines.stops[line++])
    scores[line] = lutlm_step_through(model, engine_of(model).start().data(), &ids[first],
                                      lines.stops[line] - first, nullptr);
}

}  // namespace

const char* lutlm_version(void) { return LUTLM_VERSION; }

const char* lutlm_last_error(void) { return last_error; }

lutlm_model* lutlm_open(const char* path, char* error, size_t error_size) {
  return opened(error, error_size, [&] {
    if (!path) throw Refusal("The path is NULL; give that of a model file.");
    const auto file = std::make_shared<MappedFile>(path);
    return Model::open(file->bytes(), path, file, chosen_kernel());
  });
}

lutlm_model* lutlm_open_memory(const void* data, size_t bytes, char* error, size_t error_size) {
  return opened(error, error_size, [&] {
    std::string_view file(static_cast<const char*>(data), data ? bytes : 0);
    std::shared_ptr<char[]> aligned;
    if (reinterpret_cast<uintptr_t>(data) % alignof(uint64_t)) {
      aligned = allocate_large<char>(bytes);
      file = {aligned.get(), file.copy(aligned.get(), bytes)};
    }
    return Model::open(file, "The model in memory", {aligned, aligned.get()}, chosen_kernel());
  });
}

void lutlm_close(lutlm_model* model) { delete reinterpret_cast<Model*>(model); }

const char* lutlm_unit(const lutlm_model* model) { return model_of(model).tokenizer().unit_name(); }

size_t lutlm_vocabulary_size(const lutlm_model* model) {
  return model_of(model).vocabulary().size();
}

const char* lutlm_token(const lutlm_model* model, int32_t id, size_t* bytes) {
  const std::string_view token =
      are_predicted(model, {&id, 1}) ? model_of(model).vocabulary().token(id) : std::string_view();
  if (bytes) *bytes = token.size();
  return token.data();
}

int32_t lutlm_token_id(const lutlm_model* model, const char* token, size_t bytes) {
  const Vocabulary& vocabulary = model_of(model).vocabulary();
  const int32_t id = vocabulary.id_of({token, bytes});
  if (id != vocabulary.unknown() || valid_bytes({token, bytes}) == bytes) return id;
  // Stray bytes that no token holds as they are, read as they would be in a line.
  return or_else(id, [&] {
    std::string spare;
    return vocabulary.id_of(as_text({token, bytes}, spare));
  });
}

ptrdiff_t lutlm_tokenize(const lutlm_model* model, const char* text, size_t bytes, int32_t* ids,
                         size_t room) {
  return or_else<ptrdiff_t>(-1, [&] {
    const std::vector<int32_t> found = encode(model, {text, bytes}).ids;
    std::copy_n(found.begin(), std::min(room, found.size() - 1), ids);
    return found.size() - 1;
  });
}

double lutlm_score(const lutlm_model* model, const char* text, size_t bytes) {
  return or_else(kNotANumber, [&] {
    const std::vector<int32_t> ids = encode(model, {text, bytes}).ids;
    const Engine& engine = engine_of(model);
    return lutlm_step_through(model, engine.start().data(), ids.data(), ids.size(), nullptr);
  });
}

int lutlm_score_batch(const lutlm_model* model, const char* const* texts, const size_t* bytes,
                      size_t count, double* scores) {
  return or_else(-1, [&] {
    std::string spare;
    for (size_t first = 0, line = 0; first < count; first = line) {
      Text text;
      for (; line < count && text.bytes() < kBytesPerBatch; line++)
        text.add_line(as_text({texts[line], bytes[line]}, spare));
      score_lines(model, text, scores + first);
    }
    return 0;
  });
}

double lutlm_score_spelling(const lutlm_model* model, const char* text, size_t bytes) {
  return or_else(kNotANumber, [&] {
    double total = 0;
    for (const std::string& word : encode(model, {text, bytes}, true).unknown)
      total += model_of(model).speller().log10_prob(word);
    return total;
  });
}

size_t lutlm_state_size(const lutlm_model* model) { return engine_of(model).start().size(); }

void lutlm_start(const lutlm_model* model, void* state) {
  std::memcpy(state, engine_of(model).start().data(), lutlm_state_size(model));
}

double lutlm_step(const lutlm_model* model, const void* state, int32_t token, void* next) {
  const Engine& engine = engine_of(model);
  const auto id = static_cast<uint32_t>(token);
  if (id < engine.token_count())
    return or_else(kNotANumber,
                   [&] { return engine.step(bytes_of(state), token, bytes_of(next)); });
  std::memmove(next, state, engine.start().size());
  return id == engine.token_count() ? 0 : token == kOutside ? kImpossible : kNotANumber;
}

int lutlm_step_batch(const lutlm_model* model, const void* const* states, const int32_t* tokens,
                     size_t count, void* const* next, double* scores) {
  return or_else(-1, [&] {
    check_ids(model, {tokens, count});
    constexpr size_t kPart = 48;
    for (size_t at = 0; at < count;) {
      const uint8_t* from[kPart];
      uint8_t* to[kPart];
      size_t size = 0;
      for (; size < kPart && at < count && are_predicted(model, {tokens + at, 1}); size++, at++)
        from[size] = bytes_of(states[at]), to[size] = bytes_of(next[at]);
      if (size)
        engine_of(model).step_many({tokens + at - size, size}, from, to, scores + at - size);
      else
        scores[at] = lutlm_step(model, states[at], tokens[at], next[at]), at++;
    }
    return 0;
  });
}

double lutlm_step_through(const lutlm_model* model, const void* state, const int32_t* tokens,
                          size_t count, void* next) {
  return or_else(kNotANumber, [&] {
    if (are_predicted(model, {tokens, count}))
      return engine_of(model).score(bytes_of(state), {tokens, count}, bytes_of(next));
    check_ids(model, {tokens, count});
    State between(bytes_of(state), bytes_of(state) + lutlm_state_size(model));
    double total = 0;
    for (size_t at = 0; at < count; at++)
      total += lutlm_step(model, between.data(), tokens[at], between.data());
    if (next) std::copy(between.begin(), between.end(), bytes_of(next));
    return total;
  });
}

int lutlm_distribution(const lutlm_model* model, const void* state, double* probabilities) {
  return or_else(-1, [&] {
    engine_of(model).distribution(bytes_of(state), probabilities);
    return 0;
  });
}

ptrdiff_t lutlm_top(const lutlm_model* model, const void* state, size_t count, int32_t* ids,
                    double* probabilities) {
  return or_else<ptrdiff_t>(-1, [&] {
    const Ranking ranking = engine_of(model).top(bytes_of(state), count);
    for (const auto& [token, probability] : ranking) {
      *ids++ = token;
      if (probabilities) *probabilities++ = probability;
    }
    return ranking.size();
  });
}

int32_t lutlm_sample(const lutlm_model* model, const void* state, double temperature,
                     double uniform) {
  return or_else<int32_t>(-1, [&] {
    if (!(temperature > 0 && std::isfinite(temperature)))
      throw Refusal("The temperature is out of range; give a number above 0.");
    if (!(0 <= uniform && uniform < 1))
      throw Refusal("The random number is out of range; give one from 0 to below 1.");
    const int32_t token = engine_of(model).draw(bytes_of(state), temperature, uniform);
    if (token == kOutside)
      throw Refusal("No token can follow this state; step only on tokens that are possible.");
    return token;
  });
}

ptrdiff_t lutlm_complete(const lutlm_model* model, const char* text, size_t bytes, size_t count,
                         char* words, size_t room, double* probabilities) {
  return or_else<ptrdiff_t>(-1, [&] {
    std::string spare, joined;
    const Suggestions found = model_of(model).completer().complete(
        engine_of(model), true, decoded(as_text({text, bytes}, spare)), count);
    for (const auto& [word, probability] : found) joined.append(encoded(word)).push_back('\0');
    if (joined.size() > room)
      throw Refusal("The words need " + std::to_string(joined.size()) +
                    " bytes; give more room, or ask for fewer.");
    std::copy(joined.begin(), joined.end(), words);
    for (size_t at = 0; probabilities && at < found.size(); at++)
      probabilities[at] = found[at].second;
    return found.size();
  });
}
