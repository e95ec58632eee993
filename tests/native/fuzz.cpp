// For libFuzzer: repairs a file's checksum, opens it, and makes every call on whatever opens.
#include <lutlm.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "container/sha256.h"
#include "kenlm/binary.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace {

constexpr size_t kChecksumStart = 52, kChecksumDigits = 64, kFixedBytes = 148;
const std::string kText = "Ǆ Newt’s ΟΔΟΣ, 1.5 e\xCC\x81\xCC\xA3 한 <unk> \xFF the w1 w2.\n«The o";

size_t opened = 0;

void check(bool holds) {
  if (!holds) std::abort();
}

// A KenLM binary is not read through when it opens, so any later call may meet its damage.
void check_call(bool succeeded) { check(succeeded || std::strstr(lutlm_last_error(), "damaged")); }

// Only Python's bindings reach this otherwise.
void list_ngrams(const std::vector<char>& file) try {
  const lutlm::kenlm::Binary binary({file.data(), file.size()});
  const auto* trie = std::get_if<lutlm::kenlm::PackedTrie>(&binary.search());
  for (size_t depth = 0; trie && depth < binary.header().order(); depth++) {
    const size_t first = trie->count(depth) / 3, count = trie->count(depth) - first;
    std::vector<uint32_t> words(count * (depth + 1));
    std::vector<float> log_probs(count), backoffs(count);
    trie->list(depth, first, count, words.data(), log_probs.data(), backoffs.data());
    for (const uint32_t word : words) check(word < trie->word_count());
  }
} catch (const std::runtime_error&) {
}

// Nothing says where a section starts, so the size stays. Half of the changes are near the header.
void mutate_kenlm(uint8_t* data, size_t size, std::mt19937& random) {
  const size_t first = 88 + random() % std::min<size_t>(size - 88, random() % 2 ? size : 80);
  const size_t span = std::min<size_t>(size - first, 1 + random() % 16);
  LLVMFuzzerMutate(data + first, span, span);
}

void use(const lutlm_model* model, std::mt19937& random) {
  const size_t tokens = lutlm_vocabulary_size(model);
  std::vector<char> state(lutlm_state_size(model));
  std::vector<double> probabilities(std::max<size_t>(tokens, 3));
  int32_t ids[20];
  std::string line;
  lutlm_start(model, state.data());
  for (int32_t& id : ids) {
    size_t bytes;
    const char* token = lutlm_token(model, id = random() % tokens, &bytes);
    line.append(token, std::min<size_t>(bytes, 50)).append(" ");
    check_call(!std::isnan(lutlm_step(model, state.data(), id, state.data())));
  }
  lutlm_step_through(model, state.data(), ids, std::size(ids), nullptr);
  for (int half = 0; half < 4; half++) line += line;  // longer than a chunk of n-grams
  const char* lines[] = {line.data(), kText.data()};
  const size_t sizes[] = {line.size(), kText.size()};
  lutlm_score_batch(model, lines, sizes, 2, probabilities.data());
  lutlm_score_spelling(model, kText.data(), kText.size());
  char words[4096];
  lutlm_complete(model, kText.data(), random() % (kText.size() + 1), 2, words, sizeof words,
                 nullptr);
  for (int round = 0; round < 2; round++) {
    check_call(!lutlm_distribution(model, state.data(), probabilities.data()));
    check_call(lutlm_top(model, state.data(), 3, ids, probabilities.data()) >= 0);
    check(lutlm_sample(model, state.data(), 1, 0.5) < static_cast<int64_t>(tokens));
    for (char& byte : state) byte = static_cast<char>(random());  // a state may be any bytes
    lutlm_step(model, state.data(), random() % tokens, state.data());
  }
}

}  // namespace

// A change of length anywhere would move every array, so the header is changed within its own room,
// and the body a few bytes at a time. One change in ten is of any sort.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::mt19937 random(seed);
  if (lutlm::kenlm::is_binary({reinterpret_cast<char*>(data), size}) && size > 88 && random() % 10)
    return mutate_kenlm(data, size, random), size;
  uint64_t length = 0;
  std::memcpy(&length, data, std::min(size, sizeof length));
  if (random() % 10 == 0 || length < kFixedBytes || size <= sizeof length ||
      length >= size - sizeof length)
    return LLVMFuzzerMutate(data, size, room);
  const size_t body = sizeof length + length;
  const bool is_in_body = random() % 2;
  const size_t from = is_in_body ? body : kFixedBytes, stop = is_in_body ? size : body;
  // The arrays of indices come first and are small, so early bytes are chosen more often.
  size_t first =
      from + random() % (is_in_body && random() % 2 ? random() % (stop - from) + 1 : stop - from);
  if (!is_in_body && random() % 2) {
    first = std::find_if(data + first, data + stop - 1,
                         [](uint8_t each) { return std::isdigit(each); }) -
            data;
    data[first] = "0123456789-"[random() % 11];
    return size;
  }
  const size_t span = std::min<size_t>(stop - first, 1 + random() % 16);
  const size_t kept = LLVMFuzzerMutate(data + first, span, span);
  std::fill(data + first + kept, data + first + span, is_in_body ? 0 : ' ');
  return size;
}

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  return std::atexit([] { std::fprintf(stderr, "stat::models_opened: %zu\n", opened); });
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file(reinterpret_cast<const char*>(data), size);
  const bool is_kenlm = lutlm::kenlm::is_binary(file);
  if (!is_kenlm && size >= kChecksumStart + kChecksumDigits) {
    file.replace(kChecksumStart, kChecksumDigits, kChecksumDigits, '0');
    file.replace(kChecksumStart, kChecksumDigits, lutlm::sha256({file}));
  }
  std::mt19937 random(static_cast<uint32_t>(std::hash<std::string>()(file)));
  char error[200];
  // Of its exact size, and gone before the model is used.
  lutlm_model* model = lutlm_open_memory(std::vector<char>(file.begin(), file.end()).data(), size,
                                         error, sizeof error);
  check(!model == (*error != '\0'));
  if (model) use(model, random), opened++;
  if (model && is_kenlm) list_ngrams({file.begin(), file.end()});
  lutlm_close(model);
  return 0;
}
