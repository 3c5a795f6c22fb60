// Converts collections and their statistics to API messages.
#pragma once

#include "core/collection/catalog_entry.h"
#include "core/query/counting.h"
#include "core/search/profile.h"
#include "core/search/recall.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell {

v1::Collection ToProto(const CollectionSummary& summary);
// Also describes the segments.
v1::Collection ToProto(const CollectionView& collection);
v1::Attribute ToProto(const AttributeSummary& summary);
v1::QuotaTrial ToProto(const RecallTrial& trial);
v1::DistanceProfile ToProto(const DistanceProfile& profile);

}  // namespace nearwell
