#include "client/cli/import_target.h"

#include "client/cli/collection_schema.h"

namespace nearwell::cli {
namespace {

using OptionMap = google::protobuf::Map<std::string, std::string>;

bool IncludesOptions(const OptionMap& stored, const OptionMap& given) {
  return std::ranges::all_of(given, [&](const auto& option) {
    const auto entry = stored.find(option.first);
    return entry != stored.end() && entry->second == option.second;
  });
}

bool IncludesField(const v1::Collection& collection, const v1::Field& given) {
  return std::ranges::any_of(collection.fields(), [&](const v1::FieldDescription& stored) {
    return stored.name() == given.name() && stored.metric() == given.metric() &&
           (given.index() == v1::AUTO || stored.index() == given.index()) &&
           IncludesOptions(stored.options(), given.options());
  });
}

// Fails if `arguments` give a setting that differs from the collection's.
Status CheckSettingsMatch(const Client& client, const v1::Collection& collection,
                          Arguments arguments) {
  CreateArguments& create = arguments.create;
  const auto mismatch_error = [&](std::string_view setting) {
    return Error(StatusCode::kFailedPrecondition,
                 "{0} already exists, and {1} cannot be changed; see `nearwell describe {0}`",
                 collection.collection(), setting);
  };
  if (create.metric.empty() && create.fields.empty()) {
    create.metric = GetName(collection.metric());
    for (const v1::FieldDescription& field : collection.fields())
      create.fields.push_back(field.name() + ":" + GetName(field.metric()));
  }
  if (!create.index) create.index = GetName(collection.index());
  ASSIGN_OR_RETURN(v1::CreateCollectionRequest request, BuildCreateRequest(arguments, &collection));
  if (request.metric() != collection.metric()) return mismatch_error("its metric");
  if (request.index() != collection.index()) return mismatch_error("its index");
  if (!IncludesOptions(collection.options(), request.options()))
    return mismatch_error("its options");
  for (const v1::Field& field : request.fields()) {
    if (!IncludesField(collection, field)) return mismatch_error("its fields");
  }
  // A server that is not distributed reports 0 for what it accepts as 1.
  const auto differs = [](uint32_t given, uint32_t stored) {
    return given != 0 && given != std::max(stored, uint32_t{1});
  };
  if (differs(request.shards(), collection.shards())) return mismatch_error("its shards");
  if (differs(request.replicas(), collection.replicas())) return mismatch_error("its replicas");
  if (!create.weights && !create.covariance_file && !create.sample_file) return OkStatus();
  *request.mutable_options() = collection.options();
  request.set_allow_existing(true);
  return client.Create(request).ok() ? OkStatus() : mismatch_error("its weights or covariance");
}

}  // namespace

StatusOr<ImportTarget> ImportTarget::Find(const Client& client, const Arguments& arguments) {
  v1::GetCollectionRequest description_request;
  description_request.set_collection(arguments.collection);
  description_request.set_with_attributes(true);
  const StatusOr<v1::Collection> existing = client.Describe(description_request);
  if (existing.ok()) {
    RETURN_IF_ERROR(CheckSettingsMatch(client, *existing, arguments));
    return ImportTarget(client, *existing, std::nullopt);
  }
  if (!absl::IsNotFound(existing.status())) return existing.status();
  if (arguments.create.metric.empty() && arguments.create.fields.empty()) {
    return SetErrorDetails(
        Error(StatusCode::kNotFound, "{}; give --metric to create it: {}",
              GetStatusMessage(existing.status()), ListNames(*v1::Metric_descriptor())),
        GetErrorDetails(existing.status()));
  }
  ASSIGN_OR_RETURN(v1::CreateCollectionRequest request, BuildCreateRequest(arguments));
  request.set_validate_only(true);
  ASSIGN_OR_RETURN(v1::Collection collection, client.Create(request));
  request.set_validate_only(false);
  return ImportTarget(client, std::move(collection), std::move(request));
}

Status ImportTarget::CreateIfMissing(const ObjectSchema& schema) {
  if (!request_) return OkStatus();
  AddSchema(schema, *request_->mutable_options());
  Status status = client_->Create(*request_).status();
  was_created_ = status.ok();
  if (!absl::IsAlreadyExists(status)) return status;
  // A concurrent import has created it. The server accepts this only if the settings are equal.
  request_->set_allow_existing(true);
  return client_->Create(*request_).status();
}

Status ImportTarget::RollBack() {
  if (!was_created_) return OkStatus();
  const Status status = client_->DropIfEmpty(collection_.collection());
  return absl::IsFailedPrecondition(status) ? OkStatus() : status;
}

}  // namespace nearwell::cli
