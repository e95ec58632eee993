// A model's named arrays, which lie in a file or in the memory of whoever made the model.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/memory.h"

namespace lutlm {

// Named as in safetensors.
template <typename T>
inline constexpr std::string_view kTypeName = "";
template <>
inline constexpr std::string_view kTypeName<int8_t> = "I8";
template <>
inline constexpr std::string_view kTypeName<uint8_t> = "U8";
template <>
inline constexpr std::string_view kTypeName<int16_t> = "I16";
template <>
inline constexpr std::string_view kTypeName<int32_t> = "I32";
template <>
inline constexpr std::string_view kTypeName<float> = "F32";

template <typename T>
struct Array : View<T> {
  std::vector<size_t> shape;
};

// In a shape that is asked for.
constexpr size_t kAnySize = ~size_t{0}, kAnyAboveZero = kAnySize - 1;
using Shape = std::initializer_list<size_t>;
using Owner = std::shared_ptr<const void>;

// A list of strings is stored with the byte 0xFF, which no UTF-8 has, between them.
size_t count_strings(std::string_view packed);
std::vector<std::string_view> unpack_strings(std::string_view packed);

class Arrays {
 public:
  struct Entry {
    std::string type;
    std::vector<size_t> shape;
    const void* data;  // aligned for the type
    size_t size;       // the product of the shape
  };

  // Without an owner, the arrays last only while a model is being loaded.
  explicit Arrays(Owner owner = nullptr) : owner_(std::move(owner)) {}
  void add(std::string name, Entry entry) { entries_[std::move(name)] = std::move(entry); }

  bool empty() const { return entries_.empty(); }
  bool has(std::string_view name) const { return entries_.count(name); }
  std::string_view type_of(std::string_view name) const { return find(name).type; }
  // Those whose names start with the folder and a slash, without that start.
  Arrays under(std::string_view folder) const;

  // Throws std::invalid_argument unless it is there, with this type and shape.
  template <typename T>
  Array<T> get(std::string_view name, Shape shape = {kAnySize}) const {
    const Entry& entry = checked(name, kTypeName<T>, shape);
    return {{static_cast<const T*>(entry.data), entry.size}, entry.shape};
  }
  std::string_view bytes(std::string_view name) const;
  std::vector<std::string_view> strings(std::string_view name) const {
    return unpack_strings(bytes(name));
  }

  // A list that lasts as long as `owners` do. It is copied only if it must be.
  template <typename T>
  View<T> lasting(std::string_view name, std::vector<Owner>& owners) const {
    const View<T> items = get<T>(name);
    if (owner_) {
      owners.push_back(owner_);
      return items;
    }
    const std::shared_ptr<T[]> copy = allocate_large<T>(items.size);
    std::uninitialized_copy(items.begin(), items.end(), copy.get());
    owners.emplace_back(copy, copy.get());
    return {copy.get(), items.size};
  }

 private:
  const Entry& find(std::string_view name) const;
  const Entry& checked(std::string_view name, std::string_view type, Shape shape) const;

  std::map<std::string, Entry, std::less<>> entries_;
  Owner owner_;
};

}  // namespace lutlm
