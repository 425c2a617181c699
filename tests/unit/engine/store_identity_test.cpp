#include "engine/delivery/store_identity.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

namespace scribed {
namespace {

using Stores = std::vector<StoreIdentity>;

/// The tests name each store by its `type`, which plays no part in matching.
StoreIdentity make_store(std::string name, std::vector<std::string> destinations, std::string id = "",
                         std::vector<std::string> spools = {}) {
  const std::uint64_t fingerprint = hash(name);
  const std::size_t copy_count = destinations.size();
  return {std::move(name),         std::move(id),     fingerprint,
          std::move(destinations), std::move(spools), copy_count};
}

using Pairs = std::map<std::string, std::string>;

Pairs match_by_name(const Stores& previous, const Stores& current) {
  Pairs pairs;
  const auto successors = match_stores(previous, current);
  for (std::size_t index = 0; index < previous.size(); ++index) {
    if (successors[index]) pairs[previous[index].type] = current[*successors[index]].type;
  }
  return pairs;
}

struct MatchCase {
  std::string name;
  Stores previous;
  Stores current;
  Pairs expected;
};

std::vector<MatchCase> make_cases() {
  const StoreIdentity file = make_store("file", {"file /a"});
  const StoreIdentity null = make_store("null", {});
  const StoreIdentity east = make_store("east", {"network east:1"});
  const StoreIdentity west = make_store("west", {"network west:1"});
  const StoreIdentity north = make_store("north", {"network north:1"});
  const StoreIdentity south = make_store("south", {"network south:1"});
  return {
      {"a corrected address", {file, east}, {file, west}, {{"file", "file"}, {"east", "west"}}},
      {"a removed store", {file, east}, {file}, {{"file", "file"}}},
      {"a removed store beside one of its type", {east, west}, {west}, {{"west", "west"}}},
      {"one of two addresses", {east, west}, {north, west}, {{"east", "north"}, {"west", "west"}}},
      {"both addresses", {east, west}, {north, south}, {}},
      {"a replaced and an added store", {east}, {north, south}, {}},
      {"the only store", {east, null}, {file, null}, {{"east", "file"}, {"null", "null"}}},
      {"another type beside other stores", {east, west}, {file, west}, {{"west", "west"}}},
      {"a null store", {east}, {null}, {}},
      {"other options",
       {east, west},
       {make_store("east2", {"network east:1"}), make_store("west2", {"network west:1"})},
       {{"east", "east2"}, {"west", "west2"}}},
      {"ids before destinations",
       {make_store("a", {"network east:1"}, "a"), make_store("b", {"network west:1"}, "b")},
       {make_store("a2", {"network west:1"}, "a"), make_store("b2", {"network east:1"}, "b")},
       {{"a", "a2"}, {"b", "b2"}}},
      {"another id and address",
       {make_store("a", {"network east:1"}, "a")},
       {make_store("b", {"network west:1"}, "b")},
       {}},
      {"spools before destinations",
       {make_store("a", {"network east:1"}, "", {"/a"}), make_store("b", {"network west:1"}, "", {"/b"})},
       {make_store("a2", {"network west:1"}, "", {"/a"}), make_store("b2", {"network east:1"}, "", {"/b"})},
       {{"a", "a2"}, {"b", "b2"}}},
      {"a generated id",
       {east, west},
       {make_store("claimant", {"network north:1"}, east.get_effective_id()), south},
       {{"east", "claimant"}, {"west", "south"}}},
      {"a generated id on a store that goes on",
       {east, west},
       {make_store("claimant", {"network west:1"}, east.get_effective_id())},
       {{"east", "claimant"}, {"west", "claimant"}}},
      {"a child removed", {make_store("multi", {"file /a", "network east:1"})}, {file}, {}},
      {"an unknown store", {make_unknown_identity(1)}, {file}, {}},
      {"a child added",
       {east, west},
       {make_store("multi", {"file /a", "network east:1"}), north},
       {{"east", "multi"}, {"west", "north"}}},
  };
}

TEST(MatchStores, GivesTheExpectedPairsInEveryOrder) {
  for (MatchCase& test : make_cases()) {
    std::ranges::sort(test.previous, {}, &StoreIdentity::type);
    std::ranges::sort(test.current, {}, &StoreIdentity::type);
    do {
      do {
        EXPECT_EQ(match_by_name(test.previous, test.current), test.expected) << test.name;
      } while (std::ranges::next_permutation(test.current, {}, &StoreIdentity::type).found);
    } while (std::ranges::next_permutation(test.previous, {}, &StoreIdentity::type).found);
  }
}

TEST(MatchStores, PairsIdenticalStoresOneToOne) {
  const Stores twins(2, make_store("east", {"network east:1"}));
  EXPECT_THAT(match_stores(twins, twins), testing::ElementsAre(0, 1));
}

}  // namespace
}  // namespace scribed
