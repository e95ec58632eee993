#include "container/arrays.h"

#include "support/checks.h"

namespace lutlm {

Arrays Arrays::under(std::string_view folder) const {
  const std::string start = std::string(folder) + "/";
  Arrays inside(owner_);
  for (auto each = entries_.lower_bound(start);
       each != entries_.end() && !each->first.compare(0, start.size(), start); ++each)
    inside.add(each->first.substr(start.size()), each->second);
  return inside;
}

const Arrays::Entry& Arrays::find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end())
    throw std::invalid_argument("the array " + in_quotes(name) + " is missing");
  return found->second;
}

const Arrays::Entry& Arrays::checked(std::string_view name, std::string_view type,
                                     Shape shape) const {
  const Entry& entry = find(name);
  const auto fits = [](size_t wanted, size_t size) {
    return wanted == kAnySize || (wanted == kAnyAboveZero ? size > 0 : size == wanted);
  };
  if (entry.type != type)
    throw std::invalid_argument("the array " + in_quotes(name) + " has the wrong type");
  if (!std::equal(shape.begin(), shape.end(), entry.shape.begin(), entry.shape.end(), fits))
    throw std::invalid_argument("the array " + in_quotes(name) + " has the wrong shape");
  return entry;
}

std::string_view Arrays::bytes(std::string_view name) const {
  const View<uint8_t> items = get<uint8_t>(name);
  return {reinterpret_cast<const char*>(items.data), items.size};
}

size_t count_strings(std::string_view packed) {
  return packed.empty() ? 0 : std::count(packed.begin(), packed.end(), '\xFF') + 1;
}

std::vector<std::string_view> unpack_strings(std::string_view packed) {
  std::vector<std::string_view> all;
  if (packed.empty()) return all;
  all.reserve(count_strings(packed));
  for (size_t first = 0; first <= packed.size(); first += all.back().size() + 1)
    all.push_back(packed.substr(first, packed.find('\xFF', first) - first));
  return all;
}

}  // namespace lutlm
