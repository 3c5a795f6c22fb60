#include "core/attributes/encoding.h"

#include <algorithm>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace nearwell {
namespace {

using Kind = EncodedValue::Kind;

void AppendField(int tag, std::string_view bytes, std::string& out) {
  protozero::pbf_writer(out).add_bytes(tag, bytes.data(), bytes.size());
}

void AppendMember(std::string_view name, std::string_view value, std::string& out) {
  std::string entry;
  AppendField(1, name, entry);
  AppendField(2, value, entry);
  AppendField(1, entry, out);
}

// Keeps either the values at `paths` or all others. The paths share their first `depth` names, and
// are longer than that.
class Projector {
 public:
  explicit Projector(bool keeps_paths) : keeps_paths_(keeps_paths) {}

  std::string ProjectMembers(std::string_view object, std::span<const AttributePath> paths,
                             size_t depth) const {
    std::string out;
    for (EntryReader members(object); members.Next();) {
      const auto [name, value] = members.ReadMember();
      const std::span<const AttributePath> matches = std::ranges::equal_range(
          paths, name, {},
          [&](const AttributePath& path) { return std::string_view(path[depth]); });
      if (matches.empty() || matches.front().size() == depth + 1) {
        if (matches.empty() != keeps_paths_) AppendMember(name, value, out);
      } else if (const auto projected = ProjectValue(value, matches, depth + 1)) {
        AppendMember(name, *projected, out);
      }
    }
    return out;
  }

 private:
  std::optional<std::string> ProjectValue(std::string_view message,
                                          std::span<const AttributePath> paths,
                                          size_t depth) const {
    const EncodedValue value = EncodedValue::Decode(message);
    std::string content;
    if (value.kind == Kind::kObject) {
      content = ProjectMembers(value.bytes, paths, depth);
    } else if (value.kind == Kind::kList) {
      for (EntryReader elements(value.bytes); elements.Next();) {
        if (const auto projected = ProjectValue(elements.ReadElement(), paths, depth))
          AppendField(1, *projected, content);
      }
    } else {
      return keeps_paths_ ? std::nullopt : std::optional<std::string>(message);
    }
    std::string out;
    AppendField(std::to_underlying(value.kind), content, out);
    return out;
  }

  bool keeps_paths_;
};

}  // namespace

EncodedValue EncodedValue::Decode(std::string_view message) {
  protozero::pbf_reader reader(message.data(), message.size());
  if (!reader.next()) return {};
  switch (const auto kind = static_cast<Kind>(reader.tag())) {
    case Kind::kNumber:
      return {kind, reader.get_double()};
    case Kind::kBoolean:
      return {kind, reader.get_bool() ? 1.0 : 0.0};
    case Kind::kString:
    case Kind::kObject:
    case Kind::kList:
      return {kind, 0, EntryReader::ReadBytes(reader)};
    default:
      return {};
  }
}

std::string SetAttributes(std::string_view attributes, std::string_view members) {
  // Returns the next entry of `reader` with its name. Entries are copied without being re-encoded.
  const auto read_entry = [](EntryReader& reader) {
    std::optional<std::pair<std::string_view, std::string_view>> entry;
    if (!reader.Next()) return entry;
    const std::string_view name = EntryReader(reader).ReadMember().first;
    return entry = std::pair(name, reader.ReadElement());
  };
  std::string out;
  out.reserve(attributes.size() + members.size());
  EntryReader old_reader(attributes);
  EntryReader new_reader(members);
  auto old_entry = read_entry(old_reader);
  auto new_entry = read_entry(new_reader);
  while (old_entry || new_entry) {
    if (!new_entry || (old_entry && old_entry->first < new_entry->first)) {
      AppendField(1, old_entry->second, out);
      old_entry = read_entry(old_reader);
      continue;
    }
    AppendField(1, new_entry->second, out);
    if (old_entry && old_entry->first == new_entry->first) old_entry = read_entry(old_reader);
    new_entry = read_entry(new_reader);
  }
  return out;
}

std::string SelectAttributes(std::string_view attributes, std::span<const AttributePath> paths) {
  return Projector(/*keeps_paths=*/true).ProjectMembers(attributes, paths, 0);
}

std::string RemoveAttributes(std::string_view attributes, std::span<const AttributePath> paths) {
  return Projector(/*keeps_paths=*/false).ProjectMembers(attributes, paths, 0);
}

}  // namespace nearwell
