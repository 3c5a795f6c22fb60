#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <array>

#include "server/backup_format.h"
#include "tests/fuzz/support/seeded_server.h"
#include "tests/support/raw_call.h"

namespace nearwell {

// Populates any message with values that pass the first validation more often than random bytes
// would.
class MessageGenerator {
 public:
  using Message = google::protobuf::Message;

  explicit MessageGenerator(FuzzedDataProvider& input) : input_(input) {}

  void Fill(Message& message, int depth = 0) {
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    for (int i = 0; i < type.field_count() && depth < 20; ++i) {
      const FieldDescriptor& field = *type.field(i);
      if (field.name() != "collection" && !input_.ConsumeBool()) continue;
      int count = 1;
      if (field.is_repeated())
        count = input_.ConsumeBool() ? input_.ConsumeIntegralInRange(0, 40) : 4;
      for (; count > 0; --count) SetField(message, field, depth);
    }
  }

 private:
  using FieldDescriptor = google::protobuf::FieldDescriptor;

  // Parts of filters, of texts and of options.
  // clang-format off
  static constexpr std::array kTokens = {
      "n", "1", "0.5", " = ", " < ", " != ", ":", " AND ", " OR ", "NOT ", "(", ")", "\"", "true",
      " ", "é", "中", "e\xCC\x81", "word", " IN (", ", ", " IS NULL", " STARTS WITH ",
      " CONTAINS ", "id", ".", "-", "2024-03-01", "9007199254740993", "page_size", "sketch_width",
      "cells", "zone_size", "arity", "bound", "fold_case", "weighted", "ridge", "tokenizer",
      "ngram", "ngram_size", "language", "english", "dtype", "float16",
  };
  // clang-format on

  void SetField(Message& message, const FieldDescriptor& field, int depth) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    using Reflection = google::protobuf::Reflection;
    const auto set_or_add = [&]<typename T>(
                                void (Reflection::*set)(Message*, const FieldDescriptor*, T) const,
                                void (Reflection::*add)(Message*, const FieldDescriptor*, T) const,
                                T value) {
      (reflection.*(field.is_repeated() ? add : set))(&message, &field, std::move(value));
    };
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Fill(field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                        : *reflection.MutableMessage(&message, &field),
                    depth + 1);
      case FieldDescriptor::CPPTYPE_STRING:
        return set_or_add(&Reflection::SetString, &Reflection::AddString,
                          GenerateText(field.name()));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return set_or_add(&Reflection::SetFloat, &Reflection::AddFloat, GenerateNumber<float>());
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return set_or_add(&Reflection::SetDouble, &Reflection::AddDouble, GenerateNumber<double>());
      case FieldDescriptor::CPPTYPE_UINT32:
        return set_or_add(&Reflection::SetUInt32, &Reflection::AddUInt32,
                          GenerateNumber<uint32_t>());
      case FieldDescriptor::CPPTYPE_UINT64:
        return reflection.SetUInt64(&message, &field, GenerateNumber<uint64_t>());
      case FieldDescriptor::CPPTYPE_ENUM:
        return reflection.SetEnumValue(
            &message, &field, input_.ConsumeIntegralInRange(-1, field.enum_type()->value_count()));
      default:
        return reflection.SetBool(&message, &field, true);
    }
  }

  template <typename T>
  T GenerateNumber() {
    if (!input_.ConsumeBool()) return static_cast<T>(input_.ConsumeIntegralInRange(0, 20));
    T any{};
    input_.ConsumeData(&any, sizeof(any));
    return any;
  }

  std::string GenerateText(const std::string& field) {
    if (input_.ConsumeIntegralInRange(0, 7) == 7) return input_.ConsumeRandomLengthString(300);
    if (field == "collection" || field == "other") {
      const int index = input_.ConsumeIntegralInRange(0, v1::Metric_MAX + 1);
      return index > v1::Metric_MAX ? "new" : GetSeedCollectionName(static_cast<v1::Metric>(index));
    }
    if ((field == "field" || field == "name" || field == "key") && input_.ConsumeBool())
      return input_.PickValueInArray({"L2", "BM25", "EDIT"});
    if (field == "bits") return fmt::format("{:04x}", input_.ConsumeIntegral<uint16_t>());
    if (field == "id" || field == "ids" || field == "value")
      return std::to_string(GenerateNumber<uint32_t>());
    std::string text;
    do {
      text += input_.PickValueInArray(kTokens);
    } while (input_.ConsumeBool());
    return text;
  }

  FuzzedDataProvider& input_;
};

struct GeneratedCall {
  const google::protobuf::MethodDescriptor& method;
  std::unique_ptr<google::protobuf::Message> request;
};

// Returns a call of any method. It neither drops nor renames a seed collection.
inline GeneratedCall GenerateCall(FuzzedDataProvider& input) {
  const auto& method = *GetServiceDescriptor().method(
      input.ConsumeIntegralInRange(0, GetServiceDescriptor().method_count() - 1));
  std::unique_ptr<google::protobuf::Message> request(
      google::protobuf::MessageFactory::generated_factory()
          ->GetPrototype(method.input_type())
          ->New());
  MessageGenerator(input).Fill(*request);
  if (method.name() == "DropCollection")
    static_cast<v1::DropCollectionRequest&>(*request).set_collection("new");
  if (method.name() == "RenameCollection") {
    auto& rename = static_cast<v1::RenameCollectionRequest&>(*request);
    const bool is_reversed = input.ConsumeBool();
    rename.set_collection(is_reversed ? "renamed" : "new");
    rename.set_new_name(is_reversed ? "new" : "renamed");
  }
  if (method.name() == "Restore" && input.ConsumeBool()) {
    std::string& data = *static_cast<v1::RestoreRequest&>(*request).mutable_data();
    data.clear();
    for (FrameWriter frames; input.ConsumeBool();) {
      v1::BackupFrame frame;
      MessageGenerator(input).Fill(frame);
      data += frames.EncodeFrame(frame.SerializeAsString());
    }
  }
  return {method, std::move(request)};
}

}  // namespace nearwell
