#include "container/container.h"

#include <charconv>

#include "container/sha256.h"
#include "support/checks.h"

namespace lutlm {
namespace {

constexpr uint64_t kFormatVersion = 2, kMostHeaderBytes = 100'000'000;
constexpr size_t kLengthBytes = 8, kChecksumDigits = 64, kSizeDigits = 20;
constexpr std::string_view kOpening = R"({"__metadata__":{"format":"lutlm","sha256":")";
constexpr std::string_view kBeforeSize = R"(","bytes":")";
constexpr size_t kChecksumStart = kLengthBytes + kOpening.size();
constexpr size_t kSizeStart = kChecksumStart + kChecksumDigits + kBeforeSize.size();
constexpr const char* kRemedy = "; copy the file again, or make the model again.";

// It is 0 unless all of the text is digits.
uint64_t number_in(std::string_view text) {
  uint64_t number = 0;
  const char* stop = text.data() + text.size();
  return std::from_chars(text.data(), stop, number).ptr == stop ? number : 0;
}

size_t item_bytes(std::string_view type) {
  for (const std::string_view known : {"I8", "U8", "I16", "I32", "I64", "F32", "F64"})
    if (type == known) return static_cast<size_t>(number_in(type.substr(1)) / 8);
  throw std::invalid_argument("an array has the unknown type " + in_quotes(type));
}

Arrays::Entry entry_of(const Json& stored, std::string_view body) {
  const auto size_in = [](const Json& number) {
    require(0 <= number.whole_number() && uint64_t(number.whole_number()) <= SIZE_MAX / 2,
            "an array's shape or place is out of range");
    return static_cast<size_t>(number.whole_number());
  };
  Arrays::Entry entry{std::string(stored["dtype"].text()), {}, nullptr, 1};
  for (const Json& each : stored["shape"].items()) {
    const size_t size = entry.shape.emplace_back(size_in(each));
    entry.size = size && entry.size > body.size() / size ? body.size() + 1 : entry.size * size;
  }
  const std::vector<Json> place = stored["data_offsets"].items();
  require(place.size() == 2, "an array's place is not two numbers");
  const size_t start = size_in(place[0]), stop = size_in(place[1]), item = item_bytes(entry.type);
  require(start <= stop && stop <= body.size() && stop - start == uint64_t{item} * entry.size,
          "an array does not fit its place in the file");
  entry.data = body.data() + start;
  require(reinterpret_cast<uintptr_t>(entry.data) % item == 0, "an array is not aligned");
  return entry;
}

}  // namespace

void invalid_file(const std::string& name, const char* fault) {
  throw Refusal(name + " is invalid (" + fault + ")" + kRemedy);
}

void check_opening(std::string_view file, const std::string& name) {
  if (file.empty()) throw Refusal(name + " is empty" + kRemedy);
  const std::string_view opening =
      file.substr(std::min(kLengthBytes, file.size()), kOpening.size());
  if (opening.empty() || opening != kOpening.substr(0, opening.size()))
    throw Refusal(name +
                  " is not a .lutlm file or a KenLM binary, or its start is damaged; unpack it if "
                  "it is compressed, "
                  "or make a .lutlm file of an ARPA file with `lutlm convert`.");
  if (file.size() < kSizeStart + kSizeDigits) throw Refusal(name + " is cut short" + kRemedy);
}

void check_checksum(std::string_view file, const std::string& name) {
  constexpr size_t kHead = 2 * kShaBlockBytes;
  static_assert(kChecksumStart + kChecksumDigits <= kHead && kHead <= kSizeStart + kSizeDigits);
  std::string head(file.substr(0, kHead));
  head.replace(kChecksumStart, kChecksumDigits, kChecksumDigits, '0');
  if (sha256({head, file.substr(kHead)}) == file.substr(kChecksumStart, kChecksumDigits)) return;
  if (const uint64_t size = number_in(file.substr(kSizeStart, kSizeDigits)); file.size() < size)
    throw Refusal(name + " is cut short: it has " + std::to_string(file.size()) + " of its " +
                  std::to_string(size) + " bytes" + kRemedy);
  throw Refusal(name + " is damaged: its checksum does not match" + kRemedy);
}

Contents read_contents(std::string_view file, const std::string& name, Owner owner) {
  const auto length = unaligned<uint64_t>(file.data());
  require(length <= kMostHeaderBytes && length <= file.size() - kLengthBytes,
          "its header claims too many bytes");
  const Json header = Json::parse(file.substr(kLengthBytes, static_cast<size_t>(length)));
  const Json metadata = header["__metadata__"];
  const uint64_t version = number_in(metadata["version"].text());
  require(version > 0, "it has no version");
  if (version > kFormatVersion)
    throw Refusal(name + " has format version " + std::to_string(version) +
                  ", but this lutlm reads up to version " + std::to_string(kFormatVersion) +
                  "; upgrade lutlm.");
  Arrays arrays(std::move(owner));
  const std::string_view body = file.substr(kLengthBytes + static_cast<size_t>(length));
  for (const auto& [key, stored] : header.members())
    if (key != "__metadata__") arrays.add(std::string(key), entry_of(stored, body));
  return {std::string(metadata["kind"].text()), Json::parse(metadata["description"].text()),
          std::move(arrays)};
}

}  // namespace lutlm
