#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/status.h"
#include "storage/page.h"

namespace nearwell {

// Stores the immutable page files of segments. PageStore keeps them in RocksDB, and
// SharedSegmentStore in an object store. Thread-safe.
class SegmentStore {
 public:
  // Builds one page file, which exists once Commit() has succeeded.
  class FileBuilder {
   public:
    virtual ~FileBuilder() = default;

    virtual FileId id() const = 0;
    // Appends `bytes` as page number `page`. Pages are numbered consecutively from 0.
    virtual Status Write(uint32_t page, std::string_view bytes) = 0;
    virtual Status Commit() = 0;
  };

  struct Page {
    uint32_t number;
    std::span<char> out;  // Must have exactly the size of the page.
  };

  virtual ~SegmentStore() = default;

  virtual StatusOr<std::unique_ptr<FileBuilder>> NewFile() = 0;
  // Reads `pages`, which must be in ascending order. Returns DATA_LOSS for a missing or corrupt
  // page.
  virtual Status Read(FileId file, std::span<const Page> pages) const = 0;
  // Ends one PageFile's use of `file`, which has about `bytes` bytes. No manifest names an obsolete
  // file.
  virtual void CloseFile(FileId file, bool is_obsolete, size_t bytes) = 0;

  // `listener` is called on a reader's thread whenever a PageFile first becomes corrupted(). Set it
  // before any page is read.
  void set_corruption_listener(std::function<void()> listener) {
    corruption_listener_ = std::move(listener);
  }
  void NotifyCorruption() const {
    if (corruption_listener_) corruption_listener_();
  }

 private:
  std::function<void()> corruption_listener_;
};

}  // namespace nearwell
