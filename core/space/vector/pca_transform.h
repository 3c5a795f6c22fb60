#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/aligned.h"
#include "core/space/vector/geometry.h"
#include "core/space/vector/panel_matrix.h"

namespace nearwell {

// The output of PcaTransform::TransformVectors(), as float32 points.
struct Points {
  // Bounds on the rounding error of a vector's `full` and `leading` points. If the vector is out of
  // range for float32 arithmetic, both are infinite and the points are zero.
  struct Errors {
    float full;
    float leading;
  };

  Rows full{};  // Distances between these are metric distances times PcaTransform::scale.
  // Projections, which never increase a distance. Aliases `full` if there are no axes.
  Rows leading{};
  std::vector<float> norms;  // The norm of each row of `full`.
  std::vector<Errors> errors;

  VectorDecoder decoder;
  std::vector<double> image;
  AlignedVector<float> full_values;
  AlignedVector<float> leading_values;
};

// Maps vectors to the coordinates in which they are quantized: centered, scaled to about unit norm,
// rotated if they have outlying coordinates, and projected onto their principal axes.
struct PcaTransform {
  using Embedding = decltype(&Geometry::Embed);

  std::shared_ptr<const Geometry> geometry;
  std::vector<double> origin;
  double scale = 1;           // A power of two that float32 can hold.
  bool rotates = false;       // Whether RotateByHadamard() follows the scaling.
  PanelMatrix axes;           // Empty if projection would not reduce the search cost.
  bool has_outliers = false;  // Whether any trained object is beyond the reference norm.
  int bits = 8;               // The width of each coordinate in a coarse sketch.

  size_t dimension() const { return origin.size(); }
  bool projects() const { return axes.columns() > 0; }
  bool has_fine_sketches() const { return projects() || bits < 8; }
  // Returns the number of leading coordinates.
  size_t width() const { return projects() ? axes.columns() : dimension(); }

  PcaTransform WithoutAxes() const {
    return {geometry, origin, scale, rotates, {}, has_outliers, bits};
  }

  // Transforms `objects` into rows that are zero-padded to a multiple of kLanes. `points` reuses
  // its capacity between calls.
  void TransformVectors(Objects objects, Points& points, Embedding embed = &Geometry::Embed) const;
  void TransformQueries(Objects queries, Points& points) const {
    TransformVectors(queries, points, &Geometry::EmbedQuery);
  }
};

}  // namespace nearwell
