// A file mapped into memory, where processes share it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace lutlm {

class MappedFile {
 public:
  // The path is UTF-8 on Windows. Throws a Refusal that names it.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  [[noreturn]] static void refuse(const std::string& path, const std::string& cause);

  std::string_view bytes_;
#if defined(_WIN32)
  // Saving over the file marks it to go when it is last closed, and a view does not keep it open.
  std::shared_ptr<void> file_;
#endif
};

}  // namespace lutlm
