#include "stores/null/null_store.h"

#include "api/deduplicating_store.h"

namespace scribed {
namespace {

class NullStore final : public DeduplicatingStore {
 public:
  explicit NullStore(const StoreContext& context) : DeduplicatingStore(context, "null" + context.path) {}

  StoreStatus get_status() const override { return {"null"}; }

 private:
  void append(const MessageBatch& batch) override { env_.counters.count(Counter::ignored, batch.messages); }
};

}  // namespace

StoreType null_store_type() {
  return {"null", "Counts messages as `ignored` and discards them.", [](StoreConfig&) -> StoreFactory {
            return [](const StoreContext& context) { return std::make_unique<NullStore>(context); };
          }};
}

}  // namespace scribed
