#pragma once

#include <memory>

#include "core/space/space.h"

namespace nearwell {

// A Space whose quantizer needs no training, so all segments share one instance.
class SingleQuantizerSpace : public Space {
 public:
  explicit SingleQuantizerSpace(std::shared_ptr<const Quantizer> quantizer)
      : quantizer_(std::move(quantizer)) {}

  std::shared_ptr<const Quantizer> CreateUntrainedQuantizer(uint32_t /*dimension*/) const final {
    return quantizer_;
  }
  StatusOr<std::shared_ptr<const Quantizer>> Train(Objects /*objects*/, TrainingHints /*hints*/,
                                                   const TaskContext& /*task*/) const final {
    return quantizer_;
  }
  StatusOr<std::shared_ptr<const Quantizer>> LoadQuantizer(std::string_view bytes) const final {
    if (bytes == quantizer_->Serialize()) return quantizer_;
    return Error(StatusCode::kDataLoss, "its quantizer is {}; expected {}", Quote(bytes),
                 Quote(quantizer_->Serialize()));
  }

 private:
  std::shared_ptr<const Quantizer> quantizer_;
};

}  // namespace nearwell
