#pragma once

#include <boost/smart_ptr/local_shared_ptr.hpp>
#include <vector>

#include "runtime/memory.h"

namespace scribed {

/// Memory that holds journal records. Workers read it, but only the loop may copy or drop a reference.
using BlockRef = boost::local_shared_ptr<Buffer>;

/// Uses blocks again while they are in the processor's cache, where the allocator would give them back to the
/// system and fault them in anew. Spare ones are not counted in the budget. Loop only.
class BlockPool {
 public:
  BlockPool(MemoryBudget& memory, std::size_t block_size) : memory_(memory), block_size_(block_size) {}

  /// Of the usual size, or of `bytes` if that is more.
  BlockRef take(std::size_t bytes) {
    if (bytes > block_size_) return BlockRef(new Buffer(memory_, bytes));
    std::unique_ptr<char[]> spare;
    if (spares_->empty()) {
      spare = std::make_unique_for_overwrite<char[]>(block_size_);
    } else {
      spare = std::move(spares_->back());
      spares_->pop_back();
    }
    return {new Buffer(memory_, std::move(spare), block_size_), [spares = spares_](Buffer* used) {
              const std::unique_ptr<Buffer> owner(used);
              if (spares->size() < max_spares) spares->push_back(owner->release());
            }};
  }

  void drop_spares() { spares_->clear(); }

 private:
  using Spares = std::vector<std::unique_ptr<char[]>>;
  static constexpr std::size_t max_spares = 48;

  MemoryBudget& memory_;
  std::size_t block_size_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace scribed
