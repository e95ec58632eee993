// One stage of an assembly as a file describes it. Each call checks what it gives, and throws
// std::invalid_argument with the stage's name.
#pragma once

#include "container/container.h"
#include "support/checks.h"

namespace lutlm {

constexpr int kMostWidth = 1 << 14;  // of a signal; it keeps every sum inside its integer

class StoredStage {
 public:
  // The arrays must outlive it.
  StoredStage(const Json& json, const Arrays& arrays)
      : json(json), name(json["name"].text()), type(json["type"].text()), arrays_(&arrays) {}

  [[noreturn]] void fail(const std::string& fault) const {
    throw std::invalid_argument("stage " + in_quotes(name) + ": " + fault);
  }
  void require(bool holds, const char* fault) const {
    if (!holds) fail(fault);
  }
  // Gives the result of `work`, and this stage's name to any fault in it.
  template <typename Work>
  auto naming(Work work) const {
    try {
      return work();
    } catch (const std::invalid_argument& fault) {
      fail(fault.what());
    }
  }

  int number(const char* field, int highest) const {
    const int64_t value = naming([&] { return json[field].whole_number(); });
    if (value < 0 || value > highest) fail(field + (" is " + std::to_string(value)));
    return static_cast<int>(value);
  }
  int width(size_t size) const {
    if (!size || size > kMostWidth)
      fail("its width, " + std::to_string(size) + ", is not from 1 to " +
           std::to_string(kMostWidth));
    return static_cast<int>(size);
  }

  bool has_array(const char* field) const { return json["arrays"].has(field); }
  template <typename T>
  bool holds(const char* field) const {
    return arrays_->type_of(json["arrays"][field].text()) == kTypeName<T>;
  }
  template <typename T>
  Array<T> array(const char* field, Shape shape) const {
    return naming([&] { return arrays_->get<T>(json["arrays"][field].text(), shape); });
  }
  // The bounds may lie beyond those of the type.
  template <typename T>
  Array<T> array(const char* field, Shape shape, double lowest, double highest) const {
    const Array<T> found = array<T>(field, shape);
    const auto top =
        static_cast<T>(std::clamp<double>(highest, lowest, std::numeric_limits<T>::max()));
    if (found.size && (highest < lowest || !all_within<T>(found, static_cast<T>(lowest), top)))
      fail(field + std::string(" has a value out of range"));
    return found;
  }

  Json json;
  std::string_view name, type;

 private:
  const Arrays* arrays_;
};

}  // namespace lutlm
