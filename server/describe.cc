#include "server/describe.h"

#include "server/convert.h"

namespace nearwell {

namespace {

// `message` is a Collection or a FieldDescription.
template <typename Config, typename Message>
void SetSettings(const Config& config, uint32_t dimension, Message& message) {
  message.set_metric(ToMetric(config.metric));
  message.set_index(ToIndex(config.index));
  message.mutable_options()->insert(config.settings.options.begin(), config.settings.options.end());
  for (const MetricType* metric : GetMetricTypes()) {
    if (metric->name == config.metric)
      message.set_object_field(std::string(GetFieldName(metric->kind)));
  }
  message.set_dimension(dimension);
}

template <typename Message>
void SetIndex(const Index& index, Message& message) {
  message.set_index(ToIndex(index.name()));
  for (const auto& [name, value] : index.parameters())
    (*message.mutable_parameters())[name] = value;
}

v1::Segment ToProto(const SegmentView& view, std::span<const FieldConfig> named_fields) {
  const Segment& segment = *view.segment;
  v1::Segment message;
  SetIndex(*segment.fields.front().index, message);
  for (size_t i = 0; i < named_fields.size(); ++i) {
    v1::Segment::FieldIndex& field = *message.add_fields();
    field.set_name(named_fields[i].name);
    SetIndex(*segment.fields[i].index, field);
  }
  message.set_items(view.live());
  message.set_deleted_items(segment.size - view.live());
  message.set_bytes(segment.bytes);
  message.set_pages(segment.file->pages());
  message.set_index_bytes(segment.bytes - segment.ids.bytes() - segment.attributes.rows().bytes());
  for (const FieldSegment& field : segment.fields) {
    message.set_index_bytes(message.index_bytes() - field.objects.originals.bytes());
    message.set_object_pages(message.object_pages() + field.objects.originals.pages());
  }
  return message;
}

uint64_t CountItemsWithField(const Snapshot& snapshot, size_t field) {
  uint64_t count = 0;
  for (const SegmentView& view : snapshot.segments) {
    const FieldSegment& data = view.segment->fields[field];
    count += data.size;
    if (!view.deleted) continue;
    for (uint32_t slot = view.deleted->FindNext(0); slot < view.segment->size;
         slot = view.deleted->FindNext(slot + 1)) {
      count -= data.Contains(slot) ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

v1::Collection ToProto(const CollectionSummary& summary) {
  const CollectionConfig& config = *summary.config;
  v1::Collection message;
  message.set_collection(config.name);
  SetSettings(config, config.fields.empty() ? summary.dimensions.front() : 0, message);
  for (size_t i = 0; i < config.fields.size(); ++i) {
    v1::FieldDescription& field = *message.add_fields();
    field.set_name(config.fields[i].name);
    SetSettings(config.fields[i], summary.dimensions[i], field);
  }
  message.set_items(summary.item_count);
  message.set_unindexed_items(summary.unindexed_item_count);
  if (!summary.error.ok()) message.set_error(std::string(GetStatusMessage(summary.error)));
  return message;
}

v1::Collection ToProto(const CollectionView& collection) {
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  v1::Collection message = ToProto(CollectionSummary::Create(collection.config(), *snapshot));
  for (size_t i = 0; v1::FieldDescription& field : *message.mutable_fields())
    field.set_items(CountItemsWithField(*snapshot, i++));
  for (const SegmentView& view : snapshot->segments) {
    if (view.segment->sealed())
      *message.add_segments() = ToProto(view, collection.schema().config.fields);
  }
  return message;
}

v1::Attribute ToProto(const AttributeSummary& summary) {
  v1::Attribute message;
  message.set_name(FormatPath(summary.path));
  message.set_items(summary.item_count);
  for (const ValueType type : kValueTypes) {
    if (const uint64_t count = summary.item_counts_by_type[std::to_underlying(type)]; count > 0)
      (*message.mutable_types())[std::string(GetName(type))] = count;
  }
  return message;
}

v1::QuotaTrial ToProto(const RecallTrial& trial) {
  v1::QuotaTrial message;
  if (trial.quota != kUnlimited) message.set_quota(trial.quota);
  if (trial.target_recall < 1) message.set_target_recall(trial.target_recall);
  message.set_recall(trial.recall);
  message.set_exact_share(trial.exact_share);
  message.set_examined(trial.examined);
  message.set_micros(trial.micros);
  return message;
}

v1::DistanceProfile ToProto(const DistanceProfile& profile) {
  v1::DistanceProfile message;
  message.set_pairs(profile.pairs);
  message.set_mean(profile.mean);
  message.set_standard_deviation(profile.deviation);
  for (const DistanceProfile::Bin& bin : profile.histogram) {
    v1::DistanceProfile::Bin& out = *message.add_histogram();
    out.set_from(bin.from);
    out.set_to(bin.to);
    out.set_share(bin.share);
  }
  message.set_nearest(profile.nearest);
  message.set_tenth_nearest(profile.tenth_nearest);
  message.set_intrinsic_dimension(profile.intrinsic_dimension);
  return message;
}

}  // namespace nearwell
