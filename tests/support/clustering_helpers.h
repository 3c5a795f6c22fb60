#pragma once

// Helpers that run joins and clustering on a CheckedCollection and return item ids.

#include "core/cluster/clustering.h"
#include "tests/support/brute_graph.h"
#include "tests/support/checked_collection.h"

namespace nearwell {

inline TaskContext CreateTaskContext(CheckedCollection& collection) {
  return {&collection.collection().resources().workers, {}, {}, {}};
}

inline std::string ReadItemId(const Snapshot& snapshot, ItemRef item) {
  IoCounters io;
  return std::string(ValueOrThrow(snapshot.ReadId(item, io)).bytes());
}

struct ClusteringResult {
  ClusterParameters parameters;
  Hierarchy hierarchy;
  std::vector<Group> ordered_groups;

  Groups groups() const { return {ordered_groups.begin(), ordered_groups.end()}; }
};

inline ClusteringResult ClusterAll(CheckedCollection& collection, const ClusterSettings& settings) {
  const ItemOrdinalMap ordinals(collection.GetFilteredSnapshot());
  MemoryReservation memory(collection.collection().resources().task_memory);
  const Clustering clustering =
      ValueOrThrow(Clustering::Create(ordinals, settings, memory, CreateTaskContext(collection)));
  ClusteringResult result = {clustering.parameters, clustering.hierarchy, {}};
  for (auto member = clustering.members.begin(); const uint32_t size : clustering.sizes) {
    for (Group& group = result.ordered_groups.emplace_back(); group.size() < size; ++member) {
      group.insert(ReadItemId(ordinals.snapshot(), ordinals.ToItemRef(*member)));
    }
  }
  return result;
}

inline Group ClusterAround(CheckedCollection& collection, const std::string& object,
                           const ClusterSettings& settings) {
  const ItemOrdinalMap ordinals(collection.GetFilteredSnapshot());
  MemoryReservation memory(collection.collection().resources().task_memory);
  const Clustering clustering = ValueOrThrow(Clustering::CreateForObject(
      object, std::nullopt, ordinals, settings, memory, CreateTaskContext(collection)));
  Group group;
  for (const Node node : clustering.members) {
    EXPECT_TRUE(group.insert(ReadItemId(ordinals.snapshot(), ordinals.ToItemRef(node))).second);
  }
  return group;
}

}  // namespace nearwell
