// User-visible upper limits. docs/api.md lists them.
#pragma once

#include <cstddef>

namespace nearwell::limits {

inline constexpr size_t kNameBytes = 128;
inline constexpr size_t kIdBytes = 512;
inline constexpr size_t kDimensions = 65'536;
inline constexpr size_t kSparseEntries = 65'536;
inline constexpr size_t kCovarianceDimensions = 2'048;
inline constexpr size_t kEditCodePoints = 65'536;
// This distance has no bit-parallel algorithm, and one comparison cannot be cancelled.
inline constexpr size_t kDamerauCodePoints = 4096;
inline constexpr size_t kMorphCodePoints = 256;
inline constexpr size_t kDocumentBytes = size_t{3} << 20;
inline constexpr size_t kFields = 16;
// All fields of one item, which must fit in a reply.
inline constexpr size_t kPackedFieldBytes = size_t{7} << 19;
inline constexpr size_t kClauses = 16;
inline constexpr size_t kFilterBytes = size_t{64} << 10;
inline constexpr size_t kFilterDepth = 64;
// All the names of one `select` or `unset`.
inline constexpr size_t kNameListBytes = size_t{64} << 10;
inline constexpr size_t kSameAttributes = 16;
inline constexpr size_t kAttributeBytes = size_t{64} << 10;
inline constexpr size_t kAttributeDepth = 16;
// The items that one write may select by a filter, and the attributes that one update may store.
inline constexpr size_t kFilteredWriteItems = 1'000'000;
inline constexpr size_t kUpdateBytes = size_t{128} << 20;
inline constexpr size_t kListPageItems = 10'000;
inline constexpr size_t kClusterNeighbours = 1000;
// The shards of a collection, and the replicas of each.
inline constexpr size_t kShards = 1024;
inline constexpr size_t kRequestBytes = size_t{64} << 20;
// The default maximum receive size of a gRPC client.
inline constexpr size_t kReplyBytes = size_t{4} << 20;
// The part of it for the repeated entries of a reply. The rest is for its other fields.
inline constexpr size_t kReplyPayloadBytes = kReplyBytes - (size_t{64} << 10);

}  // namespace nearwell::limits
