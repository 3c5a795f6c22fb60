#pragma once

#include <string>
#include <vector>

#include "client/readers/reader.h"

namespace nearwell::cli {

struct Covariance {
  std::vector<double> values;  // In row-major order.
  ObjectSchema schema;
};

// Reads a square matrix.
StatusOr<Covariance> ReadCovariance(const std::string& file);
// Computes the sample covariance of a file of vectors.
StatusOr<Covariance> EstimateCovariance(const std::string& file, const ReadOptions& options);

}  // namespace nearwell::cli
