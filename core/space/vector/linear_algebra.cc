#include "core/space/vector/linear_algebra.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

MatrixXd ToSquareMatrix(std::span<const double> values, size_t size) {
  return MatrixXd::Map(values.data(), static_cast<Index>(size), static_cast<Index>(size));
}

// Eigen is compiled for the oldest processors, so the large products use the run-time kernels.
StatusOr<RowMatrix> MultiplyMatrices(const RowMatrix& left, const RowMatrix& right,
                                     const TaskContext& task) {
  const PanelMatrix panels = PanelMatrix::FromRows(right.data(), right.rows(), right.cols());
  RowMatrix padded(left.rows(), static_cast<Index>(panels.padded_columns()));
  RETURN_IF_ERROR(task.ForEachSlice(left.rows(), 64, [&](size_t begin, size_t end) {
    const auto first = static_cast<Index>(begin);
    panels.Multiply({&left(first, 0), end - begin, panels.rows()}, &padded(first, 0));
  }));
  return RowMatrix(padded.leftCols(right.cols()));
}

MatrixXd Orthonormalize(const RowMatrix& columns) {
  const Eigen::HouseholderQR<MatrixXd> qr(columns.cast<double>());
  return qr.householderQ() * MatrixXd::Identity(columns.rows(), columns.cols());
}

RowMatrix GenerateNormalMatrix(size_t rows, size_t columns) {
  RowMatrix matrix(rows, columns);
  std::generate_n(
      matrix.data(), matrix.size(),
      [random = CreateSeededRandom(), normal = std::normal_distribution<float>()]() mutable {
        return normal(random);
      });
  return matrix;
}

// Scales the nearly orthonormal `axes`, so that multiplying by them never increases a norm.
void BoundSpectralNorm(RowMatrix& axes) {
  // By Gershgorin's theorem, `axes` scales no norm by more than `spectral_norm_bound`. The margin
  // covers the rounding of the division.
  const MatrixXd exact = axes.cast<double>();
  const double spectral_norm_bound =
      std::sqrt((exact.transpose() * exact).cwiseAbs().rowwise().sum().maxCoeff());
  axes /= static_cast<float>(spectral_norm_bound * (1 + 1e-5));
}

}  // namespace

double ComputeMinCorrelationEigenvalue(std::span<const double> covariance, size_t size) {
  const MatrixXd matrix = ToSquareMatrix(covariance, size);
  const Eigen::VectorXd scales = matrix.diagonal().array().rsqrt();
  const MatrixXd correlations = scales.asDiagonal() * matrix * scales.asDiagonal();
  return Eigen::SelfAdjointEigenSolver<MatrixXd>(correlations, Eigen::EigenvaluesOnly)
      .eigenvalues()(0);
}

std::vector<double> ComputeInverseCholeskyFactor(std::span<const double> matrix, size_t size) {
  MatrixXd inverse = MatrixXd::Identity(static_cast<Index>(size), static_cast<Index>(size));
  ToSquareMatrix(matrix, size).llt().matrixL().solveInPlace(inverse);
  inverse.transposeInPlace();
  return {inverse.data(), inverse.data() + inverse.size()};
}

// Uses subspace iteration, which never forms the dimension x dimension covariance.
StatusOr<std::vector<float>> ComputePrincipalAxes(std::span<const float> points, size_t dimension,
                                                  size_t count, const TaskContext& task) {
  RowMatrix centered = RowMatrix::Map(points.data(), static_cast<Index>(points.size() / dimension),
                                      static_cast<Index>(dimension));
  centered.rowwise() -= centered.colwise().mean().eval();
  const RowMatrix transposed = centered.transpose();

  RowMatrix axes = GenerateNormalMatrix(dimension, count);
  constexpr int kIterations = 3;
  for (int i = 0; i < kIterations; ++i) {
    ASSIGN_OR_RETURN(const RowMatrix scores, MultiplyMatrices(centered, axes, task));
    ASSIGN_OR_RETURN(axes, MultiplyMatrices(transposed, scores, task));
    axes = Orthonormalize(axes).cast<float>();
  }

  // Rotate within the subspace, so that any prefix of the axes is the best of its length.
  ASSIGN_OR_RETURN(const RowMatrix scores, MultiplyMatrices(centered, axes, task));
  ASSIGN_OR_RETURN(const RowMatrix scatter, MultiplyMatrices(scores.transpose(), scores, task));
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(scatter.cast<double>());
  axes = (axes.cast<double>() * solver.eigenvectors().rowwise().reverse()).cast<float>();
  BoundSpectralNorm(axes);
  return std::vector<float>(axes.data(), axes.data() + axes.size());
}

StatusOr<PanelMatrix> RotateAxes(const PanelMatrix& axes, size_t count, const TaskContext& task) {
  RowMatrix leading(axes.rows(), count);
  for (size_t row = 0; row < axes.rows(); ++row) {
    for (size_t column = 0; column < count; ++column)
      leading(static_cast<Index>(row), static_cast<Index>(column)) = axes.at(row, column);
  }
  const RowMatrix rotation = Orthonormalize(GenerateNormalMatrix(count, count)).cast<float>();
  ASSIGN_OR_RETURN(RowMatrix rotated, MultiplyMatrices(leading, rotation, task));
  BoundSpectralNorm(rotated);
  return PanelMatrix::FromRows(rotated.data(), axes.rows(), count);
}

}  // namespace nearwell
