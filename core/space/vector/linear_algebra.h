// Matrix decompositions. This header hides Eigen, which is slow to compile. Matrices are row-major.
#pragma once

#include <span>
#include <vector>

#include "core/runtime/task_context.h"
#include "core/space/vector/panel_matrix.h"

namespace nearwell {

// Returns the minimum eigenvalue of the correlation matrix of `covariance`, whose diagonal must be
// positive.
double ComputeMinCorrelationEigenvalue(std::span<const double> covariance, size_t size);

// Returns the lower triangular W such that W' W is the inverse of the positive definite `matrix`.
std::vector<double> ComputeInverseCholeskyFactor(std::span<const double> matrix, size_t size);

// Returns approximately the top `count` principal axes of `points`, in descending order of
// variance, as the columns of a dimension x count matrix. Multiplying by it never increases a norm.
StatusOr<std::vector<float>> ComputePrincipalAxes(std::span<const float> points, size_t dimension,
                                                  size_t count, const TaskContext& task);

// Returns a random basis of the space that the first `count` columns of `axes` span. Coordinates in
// it have similar variances. Multiplying by it never increases a norm.
StatusOr<PanelMatrix> RotateAxes(const PanelMatrix& axes, size_t count, const TaskContext& task);

}  // namespace nearwell
