#include "kenlm/layout.h"

#include "support/checks.h"
#include "text/utf8.h"

namespace lutlm::kenlm {
namespace {

using namespace std::string_view_literals;

constexpr auto kOpening = "mmap lm "sv, kName = "mmap lm http://kheafield.com/code "sv;
constexpr auto kVersion = "format version 5\n\0\0\0\0\0"sv;
// Some floats and integers, by which a file of another byte order or word size is told.
constexpr auto kTestValues =
    "\0\0\0\0\0\0\x80\x3F\0\0\0\xBF\1\0\0\0\xFF\xFF\xFF\xFF\0\0\0\0\1\0\0\0\0\0\0\0"sv;
// So that a packed field lies within eight bytes, and a word's id within a token's.
constexpr uint64_t kMostNgrams = (uint64_t{1} << 57) - 1, kMostWords = INT32_MAX - 4;

}  // namespace

bool is_binary(std::string_view file) { return starts_with(file, kOpening); }

void refuse_damage() {
  throw Refusal(
      "The model's KenLM file is damaged among its n-grams; copy the file again, or build it "
      "again.");
}

const char* Sections::take(uint64_t count, size_t bytes_each) {
  require(count <= rest().size() / bytes_each,
          "it is a KenLM binary that is cut short, or whose counts are damaged");
  return file_.data() + std::exchange(offset_, offset_ + static_cast<size_t>(count) * bytes_each);
}

Header::Header(Sections& sections) {
  const auto is_next = [&](std::string_view bytes) {
    return std::string_view(sections.take(bytes.size()), bytes.size()) == bytes;
  };
  require(is_next(kName), "it starts like a KenLM binary, and goes on otherwise");
  require(!starts_with(sections.rest(), "incomplete"sv),
          "KenLM's build_binary stopped before it had finished this file");
  require(is_next(kVersion), "it is a KenLM binary of a format version other than 5");
  require(is_next(kTestValues), "it is a KenLM binary from a big-endian or an old 32-bit machine");

  const char* fields = sections.take(20);
  const auto number = unaligned<uint32_t>(fields + 8);
  require(number <= kQuantisedArrayTrie && unaligned<uint32_t>(fields + 16) == (number >= kTrie),
          "its KenLM model type is unknown");
  type = static_cast<Type>(number);
  multiplier = unaligned<float>(fields + 4);
  has_strings = fields[12];
  counts.resize(static_cast<uint8_t>(fields[0]));
  require(order() >= 2, "its order is below 2");
  for (uint64_t& count : counts) count = unaligned<uint64_t>(sections.take(sizeof count));
  sections.take(4);
  require(1 <= counts[0] && counts[0] <= kMostWords &&
              all_within<uint64_t>(view_of(counts), 0, kMostNgrams),
          "its counts are out of range");
}

}  // namespace lutlm::kenlm
