#include "tests/stress/history/messages.h"

#include <absl/strings/numbers.h>
#include <fmt/ranges.h>
#include <google/protobuf/util/message_differencer.h>

#include <ranges>

namespace nearwell::history {
namespace {

using google::protobuf::Struct;

// It sorts after every id of a key.
constexpr std::string_view kMarkerPrefix = "m";

std::string FormatMarkerId(Tag marker) { return fmt::format("{}{}", kMarkerPrefix, marker); }

bool IsMarkerId(const std::string& id) { return id.starts_with(kMarkerPrefix); }

std::string FormatText(const Content& content) {
  return fmt::format("term{}", fmt::join(content.terms, " term"));
}

std::string FormatColors(ColorSet colors) {
  const auto is_set = [&](int color) { return colors.test(color); };
  return fmt::format(
      "color IN ({})",
      fmt::join(std::views::iota(0, kColorCount) | std::views::filter(is_set), ", "));
}

std::string FormatFilter(const Filter& filter) {
  return fmt::format(R"(id >= "{}" AND id < "{}" AND {})", FormatId(filter.begin_key),
                     FormatId(filter.end_key), FormatColors(filter.colors));
}

std::string IncludeMarker(const std::string& filter, const Request& write) {
  return fmt::format(R"(({}) OR id = "{}")", filter, FormatMarkerId(write.marker));
}

void SetWriteAttributes(Tag tag, Struct& attributes) {
  (*attributes.mutable_fields())["attribute_tag"].set_number_value(tag);
  (*attributes.mutable_fields())["color"].set_number_value(GetColor(tag));
}

Version GetVersion(const Struct& attributes) {
  const auto get_tag = [&](const std::string& name) {
    const auto iterator = attributes.fields().find(name);
    return iterator == attributes.fields().end()
               ? Tag{0}
               : static_cast<Tag>(iterator->second.number_value());
  };
  return {get_tag("object_tag"), get_tag("attribute_tag")};
}

v1::Item EncodeItem(const CollectionSettings& collection, const std::string& id, Version version,
                    const Content& content) {
  v1::Item item;
  item.set_id(id);
  auto& vector = collection.has_text ? *(*item.mutable_fields())["embedding"].mutable_vector()
                                     : *item.mutable_vector();
  vector.Add(content.vector.begin(), content.vector.end());
  if (collection.has_text && !content.terms.empty()) {
    (*item.mutable_fields())["body"].set_text(FormatText(content));
  }
  (*item.mutable_attributes()->mutable_fields())["object_tag"].set_number_value(version.object_tag);
  SetWriteAttributes(version.attribute_tag, *item.mutable_attributes());
  return item;
}

v1::Item EncodeKeyItem(const CollectionSettings& collection, int key, Version version) {
  return EncodeItem(collection, FormatId(key), version, GenerateContent(version.object_tag, key));
}

// A marker has no text, and is farther from any query than every other item is.
v1::Item EncodeMarkerItem(const CollectionSettings& collection, Version version) {
  Content content = {.vector = GenerateContent(version.object_tag, 0).vector, .terms = {}};
  content.vector[0] += 100;
  return EncodeItem(collection, FormatMarkerId(version.object_tag), version, content);
}

template <typename Message>
Message CreateMessage(const CollectionSettings& collection) {
  Message message;
  message.set_collection(collection.name);
  return message;
}

template <typename Message>
Message CreateWriteMessage(const CollectionSettings& collection, const Request& write) {
  auto message = CreateMessage<Message>(collection);
  if (write.condition) message.set_condition(IncludeMarker(FormatColors(*write.condition), write));
  return message;
}

// Returns an update or a delete of the targets of `write` and of its marker.
template <typename Message>
Message CreateTargetedMessage(const CollectionSettings& collection, const Request& write) {
  auto message = CreateWriteMessage<Message>(collection, write);
  if (write.filter) {
    message.set_filter(IncludeMarker(FormatFilter(*write.filter), write));
  } else {
    for (const int key : write.keys) message.add_ids(FormatId(key));
    message.add_ids(FormatMarkerId(write.marker));
  }
  return message;
}

StatusOr<int> ParseKey(const std::string& id) {
  int key = 0;
  if (!id.empty() && absl::SimpleAtoi(id.substr(1), &key) && key >= 0 && key < kKeyCount &&
      id == FormatId(key)) {
    return key;
  }
  return Error(StatusCode::kDataLoss, "the reply has the unexpected id {}", Quote(id));
}

Status CheckItem(const v1::Item& item, const v1::Item& expected) {
  if (google::protobuf::util::MessageDifferencer::Equals(item, expected)) return OkStatus();
  return Error(StatusCode::kDataLoss, "the reply has the item {{{}}}; expected {{{}}}",
               item.ShortDebugString(), expected.ShortDebugString());
}

StatusOr<Entry> DecodeItem(const CollectionSettings& collection, const v1::Item& item) {
  ASSIGN_OR_RETURN(const int key, ParseKey(item.id()));
  const Version version = GetVersion(item.attributes());
  RETURN_IF_ERROR(CheckItem(item, EncodeKeyItem(collection, key, version)));
  return Entry{key, version};
}

}  // namespace

v1::CreateCollectionRequest EncodeCreate(const CollectionSettings& collection) {
  auto message = CreateMessage<v1::CreateCollectionRequest>(collection);
  message.set_allow_existing(true);
  message.set_shards(collection.shard_count);
  message.set_replicas(collection.replica_count);
  if (collection.has_text) {
    for (const auto& [name, metric] : {std::pair("embedding", v1::L2), {"body", v1::BM25}}) {
      v1::Field& field = *message.add_fields();
      field.set_name(name);
      field.set_metric(metric);
    }
  } else {
    message.set_metric(v1::L2);
  }
  return message;
}

v1::UpsertRequest EncodeUpsert(const CollectionSettings& collection, const Request& request) {
  auto message = CreateWriteMessage<v1::UpsertRequest>(collection, request);
  const Version version = {request.tag, request.tag};
  for (const int key : request.keys) *message.add_items() = EncodeKeyItem(collection, key, version);
  *message.add_items() = EncodeMarkerItem(collection, version);
  if (request.filter) message.set_delete_filter(FormatFilter(*request.filter));
  return message;
}

v1::UpdateRequest EncodeUpdate(const CollectionSettings& collection, const Request& request) {
  auto message = CreateTargetedMessage<v1::UpdateRequest>(collection, request);
  SetWriteAttributes(request.tag, *message.mutable_set());
  return message;
}

v1::DeleteRequest EncodeDelete(const CollectionSettings& collection, const Request& request) {
  return CreateTargetedMessage<v1::DeleteRequest>(collection, request);
}

v1::GetRequest EncodeGet(const CollectionSettings& collection, const Request& request) {
  auto message = CreateMessage<v1::GetRequest>(collection);
  for (const int key : request.keys) message.add_ids(FormatId(key));
  return message;
}

v1::ExportRequest EncodeExport(const CollectionSettings& collection, const Request& request) {
  auto message = CreateMessage<v1::ExportRequest>(collection);
  message.set_filter(FormatFilter(request.filter.value_or(Filter())));
  return message;
}

v1::CountRequest EncodeCount(const CollectionSettings& collection, const Request& request) {
  auto message = CreateMessage<v1::CountRequest>(collection);
  message.set_filter(FormatFilter(request.filter.value_or(Filter())));
  return message;
}

v1::SearchRequest EncodeSearch(const CollectionSettings& collection, const Request& request) {
  auto message = CreateMessage<v1::SearchRequest>(collection);
  const Content query = GenerateQuery(request.tag);
  if (request.kind == RequestKind::kTextSearch) {
    message.set_text(FormatText(query));
  } else {
    message.mutable_vector()->Add(query.vector.begin(), query.vector.end());
  }
  message.set_k(request.max_hits);
  if (request.filter) message.set_filter(FormatFilter(*request.filter));
  return message;
}

StatusOr<Result> DecodeItems(const CollectionSettings& collection,
                             std::span<const v1::Item> items) {
  Result result;
  for (const v1::Item& item : items) {
    ASSIGN_OR_RETURN(result.entries.emplace_back(), DecodeItem(collection, item));
  }
  return result;
}

StatusOr<Result> DecodeHits(const v1::SearchResponse& response) {
  if (!response.exact()) return absl::DataLossError("the reply of a search has exact=false");
  // Markers follow all other hits, if those are fewer than k.
  int hit_count = response.hits_size();
  while (hit_count > 0 && IsMarkerId(response.hits(hit_count - 1).id())) --hit_count;
  Result result;
  for (const v1::Hit& hit : response.hits() | std::views::take(hit_count)) {
    ASSIGN_OR_RETURN(const int key, ParseKey(hit.id()));
    result.entries.push_back({key, GetVersion(hit.attributes()), hit.distance()});
  }
  return result;
}

StatusOr<Snapshot> DecodeSnapshot(const CollectionSettings& collection,
                                  std::span<const v1::Item> items) {
  Snapshot snapshot;
  for (const v1::Item& item : items) {
    bool is_duplicate = false;
    if (IsMarkerId(item.id())) {
      const Version version = GetVersion(item.attributes());
      RETURN_IF_ERROR(CheckItem(item, EncodeMarkerItem(collection, version)));
      is_duplicate = !snapshot.markers.emplace(version.object_tag, version.attribute_tag).second;
    } else {
      ASSIGN_OR_RETURN(const Entry entry, DecodeItem(collection, item));
      is_duplicate = std::exchange(snapshot.state[entry.key], entry.version).exists();
    }
    if (is_duplicate) {
      return Error(StatusCode::kDataLoss, "the export has the id {} twice", Quote(item.id()));
    }
  }
  return snapshot;
}

}  // namespace nearwell::history
