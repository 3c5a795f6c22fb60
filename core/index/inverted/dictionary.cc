#include "core/index/inverted/dictionary.h"

#include "storage/read_rows.h"

namespace nearwell {
namespace {

constexpr uint32_t kEmpty = UINT32_MAX;

struct [[gnu::packed]] Slot {
  Term term = 0;
  uint32_t term_id = kEmpty;
};

uint32_t ComputeSlotCount(size_t term_count) { return static_cast<uint32_t>(2 * term_count + 1); }

// Returns the first slot to probe. `term` is already a hash, so it needs no mixing.
uint32_t GetHomeSlot(Term term, uint32_t slot_count) {
  return static_cast<uint32_t>((term >> 32) * slot_count >> 32);
}

}  // namespace

void Dictionary::Write(std::span<const Term> terms, PageWriter& pages, ByteWriter& directory) {
  const uint32_t size = ComputeSlotCount(terms.size());
  std::vector<Slot> slots(size);
  for (uint32_t term_id = 0; const Term term : terms) {
    uint32_t slot_index = GetHomeSlot(term, size);
    while (slots[slot_index].term_id != kEmpty) slot_index = (slot_index + 1) % size;
    slots[slot_index] = {term, term_id++};
  }
  directory.Put(static_cast<uint32_t>(terms.size()));
  Column::WriteFixed(AsBytes(slots), size, pages, directory);
}

StatusOr<Dictionary> Dictionary::Open(ByteReader& directory, const PageFile& file) {
  Dictionary dictionary;
  dictionary.term_count_ = directory.Get<uint32_t>();
  ASSIGN_OR_RETURN(
      dictionary.slots_,
      Column::Open(directory, ComputeSlotCount(dictionary.term_count_), file, PageKind::kIndex));
  return dictionary;
}

StatusOr<std::vector<Dictionary::Entry>> Dictionary::Find(std::span<const WeightedTerm> terms,
                                                          IoCounters& io) const {
  const uint32_t size = ComputeSlotCount(term_count_);
  std::vector<Entry> matches;
  matches.reserve(terms.size());
  Status status;
  // Frequent terms were inserted first, so most lookups end at the home slot.
  RETURN_IF_ERROR(ReadRows<8>(
      terms.size(), io, [&](size_t i) { return RowRef{&slots_, GetHomeSlot(terms[i].term, size)}; },
      [&](size_t i, std::string_view home_slot) {
        auto slot = LoadUnaligned<Slot>(home_slot.data());
        ColumnReader reader;
        for (uint32_t slot_index = GetHomeSlot(terms[i].term, size);
             slot.term_id != kEmpty && slot.term != terms[i].term;) {
          slot_index = slot_index + 1 == size ? 0 : slot_index + 1;
          const StatusOr<std::string_view> next = reader.Get(slots_, slot_index, io);
          if (!next.ok()) return status.Update(next.status());
          slot = LoadUnaligned<Slot>(next->data());
        }
        if (slot.term_id != kEmpty) matches.push_back({static_cast<uint32_t>(i), slot.term_id});
      }));
  RETURN_IF_ERROR(status);
  return matches;
}

StatusOr<std::vector<Term>> Dictionary::ListTerms(IoCounters& io) const {
  std::vector<Term> terms(term_count_);
  ColumnReader reader;
  for (uint32_t slot_index = 0; slot_index < ComputeSlotCount(term_count_); ++slot_index) {
    ASSIGN_OR_RETURN(const std::string_view bytes, reader.Get(slots_, slot_index, io));
    if (const auto slot = LoadUnaligned<Slot>(bytes.data()); slot.term_id < term_count_)
      terms[slot.term_id] = slot.term;
  }
  return terms;
}

}  // namespace nearwell
