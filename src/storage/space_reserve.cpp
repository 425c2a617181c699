#include "storage/space_reserve.h"

#include <algorithm>
#include <exception>

#include "util/error.h"

namespace scribed {
namespace {

constexpr std::uint64_t block_size = 4096;
// For directory entries, extent trees and rounding.
constexpr std::uint64_t metadata_allowance = 16 * block_size;

}  // namespace

void SpaceReserve::refill(std::uint64_t target_size) {
  const std::scoped_lock lock(mutex_);
  target_size_ = target_size;
  if (size_ >= target_size_) return;
  if (borrower_count_ > 0) throw Error("the reserve {} is in use: the volume is full", path_);
  refill_locked();
}

void SpaceReserve::run_with_reserve(std::uint64_t byte_count, const std::function<void()>& allocate) {
  try {
    return allocate();
  } catch (const std::exception&) {
    release(byte_count + metadata_allowance);
  }
  std::exception_ptr failure;
  try {
    allocate();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  try {
    const std::scoped_lock lock(mutex_);
    if (--borrower_count_ == 0) refill_locked();
  } catch (const std::exception&) {
    // ignored: the next refill() reports it.
  }
  if (failure) std::rethrow_exception(failure);
}

File& SpaceReserve::get_file() {
  if (!file_) {
    file_ = files_.open(path_, files_.info(path_) ? OpenMode::overwrite : OpenMode::create);
    size_ = file_->info().size;
  }
  return *file_;
}

void SpaceReserve::release(std::uint64_t byte_count) {
  const std::scoped_lock lock(mutex_);
  File& file = get_file();
  target_size_ = std::max(target_size_, size_);
  size_ -= std::min(size_, byte_count);
  file.truncate(size_);
  ++borrower_count_;
}

void SpaceReserve::refill_locked() {
  File& file = get_file();
  for (std::uint64_t step = target_size_; size_ < target_size_;) {
    const std::uint64_t size = std::min(size_ + step, target_size_);
    try {
      file.reserve(size);
      size_ = size;
    } catch (const std::exception&) {
      step = (size - size_) / 2;
      if (step < block_size) throw;
    }
  }
}

}  // namespace scribed
