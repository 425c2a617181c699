#include "programs/setup/store_types.h"

#include "api/store_config.h"
#include "stores/buffer/buffer_store.h"
#include "stores/elasticsearch/elasticsearch_store.h"
#include "stores/fan_out/bucket_store.h"
#include "stores/fan_out/category_store.h"
#include "stores/fan_out/multi_store.h"
#include "stores/file/file_store.h"
#include "stores/filter/filter_store.h"
#include "stores/http/http_store.h"
#include "stores/kafka/kafka_store.h"
#include "stores/network/network_store.h"
#include "stores/null/null_store.h"
#include "stores/otlp/otlp_store.h"
#include "stores/redis/redis_store.h"
#include "stores/s3/s3_store.h"

namespace scribed {

void add_store_types(Registry& registry, Dialer& dialer, std::size_t max_idle_connections) {
  std::vector<StoreType>& types = registry.stores;
  types.push_back(file_store_type());
  types.push_back(thriftfile_store_type());
  types.push_back(buffer_store_type());
  types.push_back(network_store_type(dialer, max_idle_connections));
  types.push_back(multi_store_type());
  types.push_back(bucket_store_type());
  types.push_back(category_store_type());
  types.push_back(per_category_type("multifile", file_store_type()));
  types.push_back(per_category_type("thriftmultifile", thriftfile_store_type()));
  types.push_back(filter_store_type());
  types.push_back(null_store_type());
  types.push_back(redis_store_type(dialer));
#if SCRIBED_KAFKA
  types.push_back(kafka_store_type());
#else
  types.push_back({"kafka", "Not in this build.", [](StoreConfig& config) {
                     config.error("type", "this scribed was built without Kafka (SCRIBED_KAFKA=OFF)");
                     return StoreFactory();
                   }});
#endif
  types.push_back(s3_store_type());
  types.push_back(elasticsearch_store_type());
  types.push_back(otlp_store_type());
  types.push_back(http_store_type());
  registry.attach_spool = attach_spool;
}

}  // namespace scribed
