// A parsed JSON value. Asking it for what it does not hold throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace lutlm {

class Json {
 public:
  static Json parse(std::string_view text);

  // Whether an object has the key, with a value other than null.
  bool has(std::string_view key) const;
  Json operator[](std::string_view key) const;
  std::vector<std::pair<std::string_view, Json>> members() const;
  std::vector<Json> items() const;

  // It lasts as long as any value of the same document does.
  std::string_view text() const;
  int64_t whole_number() const;
  double number() const;
  bool flag() const;

 private:
  Json(std::shared_ptr<const void> value, std::string_view key)
      : value_(std::move(value)), key_(key) {}
  void expect(bool holds, const char* what) const;

  std::shared_ptr<const void> value_;  // the parser's, which shares ownership of its document
  std::string_view key_;               // the nearest above it, for messages
};

}  // namespace lutlm
