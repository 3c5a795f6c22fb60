#include "client/cli/covariance.h"

#include <absl/functional/function_ref.h>

#include <Eigen/Core>

#include "base/limits.h"
#include "client/readers/row_stream.h"

namespace nearwell::cli {
namespace {

// Visits the file's vectors, which must all have one dimension, and returns its schema.
StatusOr<ObjectSchema> ForEachVector(const std::string& file, const ReadOptions& options,
                                     absl::FunctionRef<void(const Eigen::VectorXd&)> visit) {
  ASSIGN_OR_RETURN(RowStream rows, RowStream::Open({file}, options));
  int dimension = 0;
  Row row;
  if (options.is_matrix) row.rounding_errors.emplace();
  while (true) {
    ASSIGN_OR_RETURN(const bool found, rows.Next(row));
    if (!found) return rows.schema();
    const int size = static_cast<int>(row.vector.size());
    if (dimension == 0) dimension = std::clamp<int>(size, 1, limits::kCovarianceDimensions);
    if (size != dimension) {
      return InvalidArgument(
          "{}: the vector has dimension {}; expected the same in every row, from 1 to {}",
          rows.FormatLocation(rows.location()), size, limits::kCovarianceDimensions);
    }
    Eigen::VectorXd values = Eigen::VectorXf::Map(row.vector.data(), size).cast<double>();
    if (const auto& errors = row.rounding_errors) {
      values.head(std::ssize(*errors)) += Eigen::VectorXd::Map(errors->data(), std::ssize(*errors));
    }
    visit(values);
  }
}

}  // namespace

StatusOr<Covariance> ReadCovariance(const std::string& file) {
  std::vector<double> values;
  Eigen::Index rows = 0;
  Eigen::Index columns = 0;
  ASSIGN_OR_RETURN(ObjectSchema schema,
                   ForEachVector(file, {.is_matrix = true}, [&](const Eigen::VectorXd& row) {
                     columns = row.size();
                     if (++rows <= columns) values.append_range(row);
                   }));
  if (rows == columns && rows > 0) return Covariance{std::move(values), std::move(schema)};
  return InvalidArgument(
      "{} is {} x {}; expected a square matrix (to estimate one from vectors, use "
      "--covariance-from)",
      file, rows, columns);
}

StatusOr<Covariance> EstimateCovariance(const std::string& file, const ReadOptions& options) {
  if (file == kStandardInput)
    return InvalidArgument("--covariance-from takes a file, not standard input");
  // Sums are taken about the first vector, so that a large mean does not swamp them.
  constexpr Eigen::Index kBatchSize = 256;
  Eigen::VectorXd shift;
  Eigen::VectorXd sum;
  Eigen::MatrixXd pending;
  Eigen::MatrixXd products;
  Eigen::Index count = 0;
  const auto add_pending = [&](Eigen::Index vectors) {
    sum += pending.leftCols(vectors).rowwise().sum();
    products.selfadjointView<Eigen::Lower>().rankUpdate(pending.leftCols(vectors));
  };
  ASSIGN_OR_RETURN(ObjectSchema schema,
                   ForEachVector(file, options, [&](const Eigen::VectorXd& vector) {
                     if (count == 0) {
                       shift = vector;
                       sum.setZero(vector.size());
                       pending.resize(vector.size(), kBatchSize);
                       products.setZero(vector.size(), vector.size());
                     } else if (count % kBatchSize == 0) {
                       add_pending(kBatchSize);
                     }
                     pending.col(count++ % kBatchSize) = vector - shift;
                   }));
  if (count < 2)
    return InvalidArgument("{}: --covariance-from requires at least 2 vectors; found {}", file,
                           count);
  add_pending((count - 1) % kBatchSize + 1);

  const auto n = static_cast<double>(count);
  Eigen::MatrixXd covariance = products.selfadjointView<Eigen::Lower>();
  covariance = (covariance - sum * sum.transpose() / n) / (n - 1);
  return Covariance{{covariance.data(), covariance.data() + covariance.size()}, std::move(schema)};
}

}  // namespace nearwell::cli
