// Reading a `.lutlm` file, which `docs/file-format.md` describes. It knows no kind of model.
#pragma once

#include <string>
#include <string_view>

#include "container/arrays.h"
#include "container/json.h"

namespace lutlm {

struct Contents {
  std::string kind;
  Json description;
  Arrays arrays;
};

// Each of these throws a Refusal that starts with the file's `name`.
// This one reads only the first bytes, which the other two need to be there.
void check_opening(std::string_view file, const std::string& name);
void check_checksum(std::string_view file, const std::string& name);
// It trusts no byte, so it need not wait for the checksum. The file must be aligned to 8 bytes.
// It may throw std::invalid_argument too, for `invalid_file` to report.
Contents read_contents(std::string_view file, const std::string& name, Owner owner);

[[noreturn]] void invalid_file(const std::string& name, const char* fault);

}  // namespace lutlm
