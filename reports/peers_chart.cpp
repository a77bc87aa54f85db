#include "reports/peers_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "reports/page.hpp"
#include "reports/text.hpp"

namespace ft {
namespace {

// In pixels.
constexpr int kWidth = 800;
constexpr int kMargin = 16;
constexpr int kBarsLeft = 330;
constexpr int kBarsRight = 670;
constexpr int kTop = 40;
constexpr int kRow = 18;
constexpr int kSuiteGap = 10;

constexpr const char* kStyle = R"(text { fill: var(--ink); font: 13px system-ui, sans-serif; }
text { stroke: var(--paper); stroke-width: 3; stroke-linejoin: round; paint-order: stroke; }
.paper { fill: var(--paper); stroke: var(--rule); }
.strong { font-weight: 600; }
.quiet { fill: var(--quiet); font-size: 12px; }
.grid { stroke: var(--rule); }
.floor { stroke: var(--ink); stroke-dasharray: 4 3; }
.ours { fill: var(--chosen); }
.peer { fill: var(--quiet); opacity: 0.55; }
)";

struct Suite {
  std::string name;
  std::string device;
  std::string toolchain;
  std::int64_t workloads = 0;
  std::vector<SuiteMean> means;
};

std::vector<Suite> suites_of(const Results& run) {
  std::vector<Suite> suites;
  for (const SuiteMean& mean : run.means) {
    auto suite =
        std::find_if(suites.begin(), suites.end(), [&](const Suite& s) { return s.name == mean.suite; });
    if (suite == suites.end()) suite = suites.insert(suite, {mean.suite, run.device, run.about("toolchain")});
    suite->workloads = std::max(suite->workloads, mean.workloads);
    suite->means.push_back(mean);
  }
  return suites;
}

// A later run of a suite on a device replaces an earlier one.
std::vector<Suite> suites_in(const ReportData& report) {
  std::vector<Suite> suites;
  for (const History& history : report.histories) {
    for (const Revision& revision : history.revisions) {
      for (const Results& run : revision.runs) {
        for (Suite& suite : suites_of(run)) {
          std::erase_if(suites,
                        [&](const Suite& s) { return s.name == suite.name && s.device == suite.device; });
          suites.push_back(std::move(suite));
        }
      }
    }
  }
  if (!suites.empty()) return suites;
  throw InputError{{.field = "FILES",
                    .value = "without a summary of peers",
                    .expected = "the results of `python -m firtune.peers`, for an SVG chart",
                    .remedy = "For other files, name a page: -o report.html."}};
}

// Logarithmic, over the floor and every mean.
class Scale {
 public:
  explicit Scale(const std::vector<Suite>& suites) {
    for (const Suite& suite : suites) {
      for (const SuiteMean& mean : suite.means) {
        low_ = std::min(low_, std::log10(mean.over_floor));
        high_ = std::max(high_, std::log10(mean.over_floor));
      }
    }
  }

  double operator()(double ratio) const {
    return kBarsLeft + (std::log10(ratio) - low_) / (high_ - low_) * (kBarsRight - kBarsLeft);
  }

  // The ticks above the floor.
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> ticks;
    const double decades = high_ - low_;
    const int stride = static_cast<int>(std::ceil(decades / 6));
    for (int power = 0; power <= high_; power += stride) {
      const double tick = std::pow(10, power);
      if (power > 0) ticks.push_back(tick);
      if (decades < 3 && std::log10(3 * tick) <= high_) ticks.push_back(3 * tick);
    }
    return ticks;
  }

 private:
  double low_ = 0;
  double high_ = 1;
};

// Counts letters, not their bytes in UTF-8.
std::string clipped(const std::string& text, int letters) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80 && letters-- == 0) return text.substr(0, at) + "…";
  }
  return text;
}

// `y` is the middle of the line.
std::string label(double x, int y, const std::string& text, const char* kind, const char* anchor = "start") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{}\" class=\"{}\" text-anchor=\"{}\">{}</text>\n", x, y + 4,
                     kind, anchor, markup_text(text));
}

std::string rule(double x, int bottom, const std::string& text, const char* kind) {
  return fmt::format("<path d=\"M{:.1f} {}V{}\" class=\"{}\"/>\n", x, kTop - 4, bottom, kind) +
         label(x, bottom + 10, text, "quiet", "middle");
}

std::string bar(const Suite& suite, const SuiteMean& mean, const Scale& x, int y) {
  const bool ours = mean.contender == "firtune";
  const double left = x(std::min(mean.over_floor, 1.0));
  const double right = x(std::max(mean.over_floor, 1.0));
  const int decimals = mean.over_floor < 10 ? 2 : mean.over_floor < 100 ? 1 : 0;
  std::string figure = fmt::format("{:.{}f}×", mean.over_floor, decimals);
  if (mean.workloads < suite.workloads) figure += fmt::format(" (on {})", mean.workloads);
  const char* weight = ours ? "strong" : "";
  return label(kBarsLeft - 8, y, clipped(mean.contender, 22), weight, "end") +
         fmt::format("<rect x=\"{:.1f}\" y=\"{}\" width=\"{:.1f}\" height=\"12\" class=\"{}\"/>\n", left,
                     y - 6, right - left + 1, ours ? "ours" : "peer") +
         label(right + 6, y, figure, weight);
}

}  // namespace

std::string to_peers_chart(const ReportData& report) {
  const std::vector<Suite> suites = suites_in(report);
  const Scale x{suites};

  // With several machines, each suite is tagged with its machine's number.
  std::vector<std::string> machines;
  const auto number_of = [&](const Suite& suite) {
    const std::string machine = (suite.device.empty() ? "Unnamed device" : suite.device) +
                                (suite.toolchain.empty() ? "" : "; " + suite.toolchain);
    const auto place = std::find(machines.begin(), machines.end(), machine) - machines.begin();
    if (place == std::ssize(machines)) machines.push_back(machine);
    return place + 1;
  };
  for (const Suite& suite : suites) number_of(suite);
  const auto tag = [&](auto number) { return machines.size() > 1 ? fmt::format("[{}] ", number) : ""; };

  std::string bars;
  int y = kTop;
  for (const Suite& suite : suites) {
    const int end = y + kRow * std::max(2, static_cast<int>(suite.means.size())) + kSuiteGap;
    bars += label(kMargin, y + kRow / 2, clipped(suite.name, 18), "strong");
    bars += label(kMargin, y + kRow * 3 / 2,
                  fmt::format("{}{} workload{}", tag(number_of(suite)), suite.workloads,
                              suite.workloads == 1 ? "" : "s"),
                  "quiet");
    for (const SuiteMean& mean : suite.means) {
      bars += bar(suite, mean, x, y + kRow / 2);
      y += kRow;
    }
    y = end;
  }

  const int bottom = y - kSuiteGap + 4;
  std::string axis;
  for (const double tick : x.ticks()) axis += rule(x(tick), bottom, fmt::format("{:g}×", tick), "grid");
  bars += rule(x(1), bottom, "copy floor", "floor");
  y = bottom + 14;
  for (std::size_t i = 0; i < machines.size(); ++i) {
    y += kRow;
    axis += label(kMargin, y, tag(i + 1) + clipped(machines[i], 110), "quiet");
  }

  const std::string title =
      "Time over that of a plain copy of as many bytes. Geometric means on a log scale; shorter is better.";
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img">
<title>{2}</title>
<style>
{3}{4}</style>
<rect x="0.5" y="0.5" width="{5}" height="{6}" rx="6" class="paper"/>
{7}</svg>
)",
      kWidth, y + kMargin, title, page_files("colours.css"), kStyle, kWidth - 1, y + kMargin - 1,
      label(kMargin, 20, title, "") + axis + bars);
}

}  // namespace ft
