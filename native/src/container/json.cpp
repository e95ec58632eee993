#include "container/json.h"

// In a namespace of ours, so that a host may link its own version.
#define RAPIDJSON_NAMESPACE lutlm::rapidjson
#include <cstdlib>
#include <new>

#include "support/checks.h"

namespace lutlm {
// The parser follows a null pointer where memory runs out.
static void* reallocated(void* before, size_t bytes) {
  if (void* after = std::realloc(before, bytes)) return after;
  throw std::bad_alloc();
}
}  // namespace lutlm
#define RAPIDJSON_MALLOC(bytes) lutlm::reallocated(nullptr, bytes)
#define RAPIDJSON_REALLOC(before, bytes) lutlm::reallocated(before, bytes)
#include <rapidjson/document.h>

namespace lutlm {
namespace {

using rapidjson::Value;

const Value& value_in(const std::shared_ptr<const void>& held) {
  return *static_cast<const Value*>(held.get());
}

std::string_view text_of(const Value& value) {
  return {value.GetString(), value.GetStringLength()};
}

Value::ConstMemberIterator find(const Value& object, std::string_view key) {
  return object.FindMember(Value(rapidjson::StringRef(key.data(), key.size())));
}

}  // namespace

Json Json::parse(std::string_view text) {
  const auto document = std::make_shared<rapidjson::Document>();
  // Without recursion, so that no nesting can overflow the stack.
  document->Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag>(text.data(),
                                                                                   text.size());
  require(!document->HasParseError(), "its header is not JSON");
  return {{document, static_cast<const Value*>(document.get())}, "its header"};
}

void Json::expect(bool holds, const char* what) const {
  if (!holds) throw std::invalid_argument(in_quotes(key_) + " is not " + what);
}

bool Json::has(std::string_view key) const {
  const Value& object = value_in(value_);
  expect(object.IsObject(), "an object");
  const auto member = find(object, key);
  return member != object.MemberEnd() && !member->value.IsNull();
}

Json Json::operator[](std::string_view key) const {
  if (!has(key)) throw std::invalid_argument(in_quotes(key) + " is missing");
  const auto member = find(value_in(value_), key);
  return {{value_, &member->value}, text_of(member->name)};
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  const Value& object = value_in(value_);
  expect(object.IsObject(), "an object");
  std::vector<std::pair<std::string_view, Json>> all;
  for (auto member = object.MemberBegin(); member != object.MemberEnd(); ++member)
    all.emplace_back(text_of(member->name), Json({value_, &member->value}, text_of(member->name)));
  return all;
}

std::vector<Json> Json::items() const {
  expect(value_in(value_).IsArray(), "a list");
  std::vector<Json> all;
  for (const Value& item : value_in(value_).GetArray()) all.push_back({{value_, &item}, key_});
  return all;
}

std::string_view Json::text() const {
  expect(value_in(value_).IsString(), "a string");
  return text_of(value_in(value_));
}

int64_t Json::whole_number() const {
  expect(value_in(value_).IsInt64(), "a whole number");
  return value_in(value_).GetInt64();
}

double Json::number() const {
  expect(value_in(value_).IsNumber(), "a number");
  return value_in(value_).GetDouble();
}

bool Json::flag() const {
  expect(value_in(value_).IsBool(), "true or false");
  return value_in(value_).GetBool();
}

}  // namespace lutlm
