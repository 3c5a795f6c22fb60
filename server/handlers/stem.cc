#include "core/cluster/stemmer.h"
#include "server/handlers/calls.h"
#include "server/handlers/items.h"

namespace nearwell {

Status HandleStem(const v1::StemRequest& request, CollectionView& collection,
                  const TaskContext& task, ReplyStream<v1::StemResponse>& replies) {
  ASSIGN_OR_RETURN(const uint32_t field, collection.schema().FindField(request.field()));
  const FieldSchema& schema = collection.schema().fields[field];
  RETURN_IF_ERROR(CheckStemmable(*schema.metric));

  const std::vector<std::string_view> words(std::from_range, request.words());
  for (size_t i = 0; i < words.size(); ++i) {
    const Status status = schema.space->Check(words[i]).status();
    if (!status.ok()) return WithElement("words", i, status);
  }
  ASSIGN_OR_RETURN(const auto snapshot, collection.GetIndexedSnapshot(task));
  Warnings warnings;
  ASSIGN_OR_RETURN(const ItemOrdinalMap vocabulary,
                   ApplyFilter(collection, SelectField(snapshot, field), request.filter(),
                               snapshot->CountItems(), task, warnings));
  RETURN_IF_ERROR(replies.AddWarnings(warnings));
  return Stem(words, vocabulary,
              request.has_radius() ? request.radius() : GetDefaultClassRadius(*schema.space),
              collection.resources(), task, [&](std::string_view word, std::string_view stem) {
                ASSIGN_OR_RETURN(
                    v1::StemResponse* const reply,
                    replies.ReserveBytes(kRowOverheadBytes + word.size() + stem.size()));
                v1::Stemmed& stemmed = *reply->add_stems();
                stemmed.mutable_word()->assign(word);
                stemmed.mutable_stem()->assign(stem);
                return OkStatus();
              });
}

}  // namespace nearwell
