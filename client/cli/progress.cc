#include "client/cli/progress.h"

#include <cmath>

#include "client/cli/output.h"
#include "client/cli/text.h"

namespace nearwell::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

std::string DescribeTime(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

std::string DescribeProgress(std::string_view stage, uint64_t done, std::string_view noun,
                             std::optional<double> fraction, double seconds) {
  std::string text(stage);
  if (done == 0) return text;
  text += ": " + FormatCount(done, noun);
  if (fraction) text += fmt::format(", {:.0f}%", std::floor(100 * *fraction));
  if (seconds < 0.3) return text;
  text += fmt::format(", {:.0f}/s", static_cast<double>(done) / seconds);
  if (fraction && *fraction > 0 && *fraction < 1) {
    text += fmt::format(", {} left", DescribeTime(seconds * (1 - *fraction) / *fraction));
  }
  return text;
}

void Progress::Show(std::string_view text) {
  if (visible_ && (std::exchange(shown_, !text.empty()) || shown_)) {
    fmt::print(stderr, "{}{}", kClearLine, EscapeControls(text));
  }
}

void Progress::Show(std::string_view stage, uint64_t done, std::string_view noun,
                    std::optional<double> fraction) {
  if (!visible_) return;
  const Clock::time_point now = Clock::now();
  if (stage != stage_) {
    stage_ = stage;
    stage_start_ = now;
  } else if (now - last_shown_ < std::chrono::milliseconds(100)) {
    return;
  }
  last_shown_ = now;
  const std::chrono::duration<double> time = now - stage_start_;
  Show(DescribeProgress(stage, done, noun, fraction, time.count()));
}

void Progress::Show(const v1::Progress& progress) {
  std::optional<double> fraction;
  if (progress.total() > 0) {
    fraction = static_cast<double>(progress.done()) / static_cast<double>(progress.total());
  }
  Show(progress.stage(), progress.done(), "item", fraction);
}

void Warn(std::string_view text) {
  fmt::print(stderr, "{}nearwell: {}\n", isatty(STDERR_FILENO) != 0 ? kClearLine : "",
             EscapeControls(text));
}

}  // namespace nearwell::cli
