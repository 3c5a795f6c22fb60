#pragma once

#include <memory>
#include <span>

#include "base/status.h"
#include "core/space/space.h"
#include "core/space/vector/vector.h"

namespace nearwell {

// A metric on vectors that is the Euclidean distance between their images under some map. All such
// metrics share their sketches and the Voronoi index.
class Geometry {
 public:
  virtual ~Geometry() = default;

  // These methods have the same contracts as in Space. `vector` is finite.
  virtual Status Check(Vector /*vector*/) const { return OkStatus(); }
  virtual uint32_t dimension() const { return 0; }
  virtual double Distance(Vector a, Vector b) const = 0;
  // By default, the result calls Distance().
  virtual std::unique_ptr<DistanceComputer> NewDistanceComputer() const;
  virtual double ToMetric(double reported) const { return reported; }
  virtual double ToInnerMetric(double reported) const { return ToMetric(reported); }
  virtual double FromMetric(double metric) const { return metric; }
  virtual double GetDistanceUnit(Vector /*query*/, double /*reference_norm*/) const { return 1; }
  // Returns whether ToMetric() and FromMetric() are the identity.
  virtual bool reports_metric() const { return true; }
  virtual ContentHash HashContent(Vector vector) const { return HashVector(vector); }

  virtual size_t GetImageDimension(size_t dimension) const { return dimension; }
  // Writes the image of `vector` to `image`, and returns a bound on its rounding error.
  virtual double Embed(Vector vector, std::span<double> image) const = 0;
  virtual double EmbedQuery(Vector query, std::span<double> image) const {
    return Embed(query, image);
  }

  // Returns the weight of the squared difference in `coordinate`, if the distance is the root of a
  // sum of those.
  virtual std::optional<double> GetWeight(size_t /*coordinate*/) const { return std::nullopt; }

  // If this is positive, the map depends on it, and each quantizer chooses its own.
  virtual double reference_norm() const { return 0; }
  virtual std::shared_ptr<const Geometry> WithReferenceNorm(double /*norm*/) const {
    return nullptr;
  }
};

// Sets the number of principal components in a coarse sketch. By default, training chooses it.
inline constexpr OptionSpec kSketchWidthOption = {
    .name = "sketch_width", .min_value = 1, .max_value = 512};
// Sets the bits of each coordinate in a coarse sketch. By default, training chooses them, unless
// kSketchWidthOption is set.
inline constexpr std::array kSketchBits = {8, 4, 2};
inline constexpr std::array<std::string_view, 3> kSketchBitsNames = {"8", "4", "2"};
inline constexpr OptionSpec kSketchBitsOption = {
    .name = "sketch_bits", .type = OptionSpec::Type::kChoice, .choices = kSketchBitsNames};
// If this is off, a search reads every original in each block that it visits.
inline constexpr OptionSpec kSketchesOption = {
    .name = "sketches", .type = OptionSpec::Type::kBoolean, .default_value = 1};
inline constexpr std::array kEuclideanOptions = {kSketchWidthOption, kSketchBitsOption,
                                                 kSketchesOption, kDtypeOption};

std::shared_ptr<const Space> MakeEuclideanSpace(std::shared_ptr<const Geometry> geometry,
                                                const Options& options);

}  // namespace nearwell
