#include "container/mapped_file.h"

#include <memory>
#include <system_error>

#include "support/checks.h"

#if defined(_WIN32)
#define NOMINMAX 1
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#endif

namespace lutlm {

void MappedFile::refuse(const std::string& path, const std::string& cause) {
  throw Refusal(path + " cannot be read (" + cause + "); give a model file that you may read.");
}

#if defined(_WIN32)

MappedFile::MappedFile(const std::string& path) {
  const auto fail = [&] { refuse(path, std::system_category().message(GetLastError())); };
  using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;
  std::wstring wide(path.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, path.c_str(), -1, wide.data(), static_cast<int>(wide.size()));
  const HANDLE opened = CreateFileW(wide.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                    nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (opened == INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND)
      throw Refusal(path + " does not exist; check the path.");
    fail();
  }
  file_ = Handle(opened, CloseHandle);
  LARGE_INTEGER size;
  if (!GetFileSizeEx(file_.get(), &size)) fail();
  if (!size.QuadPart) return;
  const Handle mapping(CreateFileMappingW(file_.get(), nullptr, PAGE_READONLY, 0, 0, nullptr),
                       CloseHandle);
  const void* first = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
  if (!first) fail();
  bytes_ = {static_cast<const char*>(first), static_cast<size_t>(size.QuadPart)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

#else

MappedFile::MappedFile(const std::string& path) {
  const auto fail = [&] { refuse(path, std::generic_category().message(errno)); };
  // Opening a pipe would otherwise wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0 && errno == ENOENT) throw Refusal(path + " does not exist; check the path.");
  if (file < 0) fail();
  const std::unique_ptr<const int, void (*)(const int*)> closing(&file,
                                                                 [](const int* it) { close(*it); });
  struct stat facts;
  if (fstat(file, &facts)) fail();
  if (!S_ISREG(facts.st_mode)) refuse(path, "it is a folder, a pipe or a device");
  if (static_cast<uint64_t>(facts.st_size) > SIZE_MAX / 2) refuse(path, "it is too large to map");
  const auto size = static_cast<size_t>(facts.st_size);
  if (!size) return;
  const void* first = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
  if (first == MAP_FAILED) fail();
  bytes_ = {static_cast<const char*>(first), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

#endif

}  // namespace lutlm
