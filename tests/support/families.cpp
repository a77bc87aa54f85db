#include "tests/support/families.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/records.hpp"
#include "operators/builtin.hpp"
#include "tests/support/values.hpp"
#include "tuner/compile_ahead.hpp"
#include "tuner/local_evaluator.hpp"

namespace ft {
namespace {

std::string kernels_of(const Recipe& recipe) {
  std::string text;
  for (const Launch& launch : recipe.launches) {
    if (const auto* call = std::get_if<GpuCall>(&launch.call)) text += call->kernel.source();
  }
  return text;
}

std::vector<Problem> picked_upfirdn2d() {
  std::vector<Problem> problems;
  for (const char* fields : {
           // Odd 16-bit rows in; odd rows out; whole planes to a block.
           "'dtype':'half','shape':[1,2,37,161],'filter_shape':[4,4],'padding':1,'gain':4",
           "'dtype':'bf16','shape':[1,2,40,72],'filter_shape':[4,4],'padding':2",
           "'shape':[3,25,9,9],'filter_shape':[4,4],'padding':1",
           "'dtype':'half','shape':[1,2,3,1301],'filter_shape':[3,3],'padding':2,'alignment':2",
           // Filters applied in passes: by phase, and a row at a time.
           "'dtype':'half','shape':[1,2,50,50],'filter_shape':[12,12],'down':2",
           "'dtype':'bf16','shape':[1,3,9,15],'filter_shape':[12,12],'up':2,'padding':[9,10,11,11]",
           "'shape':[1,1,20,33],'filter_shape':[11,13],'padding':6",
           "'dtype':'half','shape':[1,2,22,22],'filter_shape':[24],'up':4,'padding':[-6,-9,-6,-9],'gain':16",
           "'shape':[1,2,40,48],'filter_shape':[61],'padding':30",
           // Long blurs: odd rows in several strips; and a crop, with padding wider than the filter.
           "'shape':[1,1,75,131],'filter_shape':[21],'padding':[9,12,3,7],'gain':2",
           "'dtype':'bf16','shape':[1,2,50,70],'filter_shape':[16],'padding':[60,-5,-19,40]",
           ("'dtype':'half','layout':'nhwc','shape':[2,4,21,19],'filter_shape':[35],'up':[2,1],'down':[1,2],"
            "'padding':17,'gain':3"),
           "'dtype':'half','shape':[1,1,9,75],'filter_shape':[1,90],'padding':[45,44,0,0]",
           "'shape':[1,1,75,9],'filter_shape':[61,1],'up':[1,2],'padding':[0,0,30,30]",
           "'dtype':'half','layout':'nhwc','shape':[2,16,9,11],'filter_shape':[4,4],'up':2,'padding':2",
           // Fewer taps than inserted zeros; factors that only the general kernels take.
           "'shape':[1,2,5,8],'filter_shape':[2,2],'up':4",
           "'dtype':'double','shape':[1,2,40,3],'filter_shape':[5],'up':[17,1],'down':[2,11],'padding':3",
       }) {
    problems.push_back(problem_from(std::string{"'op':'upfirdn2d',"} + fields));
  }
  return problems;
}

std::vector<Problem> picked_interpolate() {
  std::vector<Problem> problems;
  for (const char* fields : {
           "'op':'interpolate','mode':'nearest','dtype':'half','shape':[1,2,5,8],'scale_factor':2",
           "'op':'interpolate','mode':'nearest-exact','layout':'nhwc','shape':[2,8,5,7],'size':[9,4]",
           // Long bands: shared in both stages; longer than the scratch of the CPU; and channels-last.
           "'op':'interpolate_backward','mode':'bicubic','shape':[1,2,3,3],'size':[120,128]",
           "'op':'interpolate','mode':'bicubic','antialias':true,'shape':[1,1,9,5000],'size':[2,3]",
           "'op':'interpolate_backward','mode':'bicubic','dtype':'bf16','layout':'nhwc','shape':[1,8,4,4],'"
           "size':[30,33]",
           "'op':'interpolate_backward','mode':'bilinear','layout':'nhwc','shape':[2,3,2,3],'size':[50,70]",
           // Two passes, each in several strips.
           "'op':'interpolate','mode':'bilinear','antialias':true,'layout':'nhwc','shape':[2,2,901,470],'"
           "size':[140,141]",
           // Marches: odd 16-bit rows; outputs that no input reaches; a ratio just above 1.
           "'op':'interpolate','mode':'bicubic','antialias':true,'dtype':'half','shape':[2,3,71,93],'size':["
           "17,22]",
           "'op':'interpolate_backward','mode':'nearest','shape':[1,2,70,12],'size':[9,20]",
           "'op':'interpolate_backward','mode':'bicubic','shape':[1,2,60,20],'size':[62,41]",
           // Several tiles along a row; and inputs that no output reads.
           "'op':'interpolate_backward','mode':'bicubic','dtype':'half','shape':[1,2,6,604],'scale_factor':2",
           "'op':'interpolate_backward','mode':'bilinear','shape':[1,2,40,48],'size':[5,7]",
           "'op':'interpolate_backward','mode':'bicubic','align_corners':true,'shape':[1,2,1,9],'size':[40,"
           "1]",
       }) {
    problems.push_back(problem_from(fields));
  }
  return problems;
}

std::vector<Problem> picked_volumes() {
  std::vector<Problem> problems;
  for (const char* fields : {
           // Several segments of the depth: growing, shrinking, and with slices that have no weight.
           "'op':'interpolate','mode':'trilinear','dtype':'half','layout':'nhwc','shape':[1,8,19,3,4],'scale_"
           "factor':2",
           "'op':'interpolate_backward','mode':'trilinear','shape':[1,2,35,4,8],'scale_factor':2",
           "'op':'interpolate_backward','mode':'trilinear','shape':[1,1,70,5,30],'size':[9,7,4]",
           "'op':'interpolate','mode':'area','shape':[1,1,75,40,90],'size':[34,2,1]",
           "'op':'interpolate','mode':'nearest','dtype':'bf16','shape':[2,2,19,3,4],'scale_factor':2",
           // As images: a video whose frames stay, and a signal.
           "'op':'interpolate_backward','mode':'nearest','layout':'nhwc','shape':[2,4,3,5,6],'scale_factor':["
           "1,2,2]",
           "'op':'interpolate','mode':'linear','shape':[2,5,31],'size':50",
       }) {
    problems.push_back(problem_from(fields));
  }
  return problems;
}

std::vector<Problem> picked_resize_image() {
  std::vector<Problem> problems;
  for (const char* fields : {
           // Several tiles with odd rows; one quad of taps; the height first; a long band; only the width.
           "'layout':'nhwc','shape':[2,3,70,701],'size':[23,291],'mode':'lanczos'",
           "'shape':[2,2,40,44],'size':[70,601]",
           "'layout':'nhwc','shape':[1,3,90,33],'size':[11,32],'order':'pillow13','alignment':1",
           "'layout':'nhwc','shape':[1,4,3,900],'size':[5,3]",
           "'layout':'nhwc','shape':[1,2,9,50],'size':[9,21],'mode':'bilinear'",
           "'shape':[1,2,21,90],'size':[45,299]",   // five columns to a lane
           "'shape':[3,1,50,300],'size':[18,132]",  // whole words
       }) {
    problems.push_back(problem_from(std::string{"'op':'resize_image',"} + fields));
  }
  return problems;
}

std::vector<Problem> picked_filtered_snake() {
  std::vector<Problem> problems;
  for (const char* op : {"filtered_snake", "filtered_snake_backward"}) {
    for (const char* fields : {
             // Whole runs, with several blocks to a channel; rows at each place of a vector; rows within one
             // run.
             "'shape':[2,2,2304]",
             "'dtype':'half','shape':[2,9,77],'logscale':true,'alpha_dtype':'half','up_filter_dtype':'bf16'",
             "'shape':[5,8,3]",
             // Channels last: a row within the halo, at another ratio; and several segments.
             "'dtype':'bf16','layout':'nhwc','shape':[1,8,2],'ratio':3,'up_taps':7,'down_taps':20",
             "'layout':'nhwc','shape':[2,11,83]",
             "'dtype':'double','shape':[2,8,1],'ratio':8,'up_taps':128,'down_taps':127",
             "'shape':[0,3,5]",
         }) {
      problems.push_back(problem_from(fmt::format("'op':'{}',{}", op, fields)));
    }
  }
  std::erase_if(problems, [](const Problem& problem) { return problem.empty(); });
  return problems;
}

std::vector<Problem> picked_filtered_lrelu() {
  std::vector<Problem> problems;
  for (const char* op : {"'filtered_lrelu','state':true", "'filtered_lrelu_backward'"}) {
    // The layers of StyleGAN3, with several strips or segments.
    for (const char* fields : {
             "'dtype':'half','shape':[1,2,70,42],'up':2,'up_filter_shape':[12],'down_filter_shape':[12],'"
             "padding':[-11,-12,-21,-2]",
             "'dtype':'bf16','shape':[2,1,13,45],'up':4,'up_filter_shape':[24],'down_filter_shape':[12],'"
             "padding':[-6,-9,-6,-9]",
             "'dtype':'half','shape':[1,2,18,80],'up':2,'up_filter_shape':[12],'down_filter_shape':[12,12],'"
             "padding':[11,10,11,10]",
         }) {
      problems.push_back(problem_from(fmt::format("'op':{},'down':2,'clamp':256,{}", op, fields)));
    }
  }
  problems.push_back(problem_from("'op':'filtered_lrelu_backward','shape':[0,3,5,5]"));
  return problems;
}

std::vector<Problem> picked_bias_act() {
  std::vector<Problem> problems;
  for (const char* fields : {
           // Several blocks to a channel; vectors that span pixels; several tiles of columns.
           "'op':'bias_act_backward','act':'lrelu','clamp':2,'saved_output':true,'shape':[2,3,40,132]",
           "'op':'bias_act_backward','dtype':'half','layout':'nhwc','clamp':2,'shape':[2,3,40,52]",
           "'op':'bias_act','act':'relu','dtype':'bf16','shape':[5,2312]",
           "'op':'bias_act_backward','shape':[0,3,5]",
       }) {
    problems.push_back(problem_from(fields));
  }
  return problems;
}

}  // namespace

const Catalog& test_catalog() {
  static const Catalog catalog{builtin_operators(), builtin_families(), measuring_sources()};
  return catalog;
}

const References& test_references() {
  static const References references = builtin_references();
  return references;
}

std::vector<Problem> sample_problems(int random) {
  std::vector<Problem> problems = picked_upfirdn2d();
  Dice dice{20};
  for (int i = 0; i < random; ++i) problems.push_back(random_upfirdn2d(dice));
  for (const Problem& problem : picked_interpolate()) problems.push_back(problem);
  for (int i = 0; i < random; ++i) problems.push_back(random_interpolate(dice));
  for (const Problem& problem : picked_filtered_snake()) problems.push_back(problem);
  for (int i = 0; i < random / 2; ++i) problems.push_back(random_filtered_snake(dice));
  for (const Problem& problem : picked_filtered_lrelu()) problems.push_back(problem);
  for (int i = 0; i < random / 6; ++i) problems.push_back(random_filtered_lrelu(dice));
  for (const Problem& problem : picked_bias_act()) problems.push_back(problem);
  for (int i = 0; i < random / 3; ++i) problems.push_back(random_bias_act(dice));
  for (const Problem& problem : picked_volumes()) problems.push_back(problem);
  for (int i = 0; i < random / 2; ++i) problems.push_back(random_volume(dice));
  for (const Problem& problem : picked_resize_image()) problems.push_back(problem);
  for (int i = 0; i < random / 3; ++i) problems.push_back(random_resize_image(dice));
  return problems;
}

std::vector<Config> sample_configs(const Problem& problem, const DeviceInfo& device, bool and_defaults,
                                   Dice& dice) {
  std::vector<Config> configs;
  for (const Family* family : test_catalog().families(problem, device.identity.kind)) {
    if (family->why_unsupported(problem)) continue;
    const Space space = family->space(problem, device);
    if (const auto point = space.default_point(); point && and_defaults)
      configs.push_back({family->name, *point});
    std::optional<std::string> kernels;
    std::set<std::string> recipes;
    for (int attempt = 0; attempt < 200 && recipes.size() < 3; ++attempt) {
      Parameters point;
      for (const Axis& axis : space.axes()) point[axis.name] = dice.pick(axis.values);
      if (space.why_invalid(point)) continue;
      const Recipe recipe = family->lower(problem, point, device);
      if (!kernels) kernels = kernels_of(recipe);
      if (kernels == kernels_of(recipe) && recipes.insert(recipe.digest()).second)
        configs.push_back({family->name, point});
    }
  }
  return configs;
}

void expect_families_right(Device& device, const std::vector<Problem>& problems, bool and_defaults,
                           bool guard_bands, Shard shard) {
  const Catalog& catalog = test_catalog();
  const DeviceKind kind = device.info().identity.kind;
  Dice dice{21};
  CompileAhead ahead{device};
  std::vector<std::vector<Config>> configs;
  std::set<const Family*> unused;
  for (const Problem& problem : problems) {
    for (const Family* family : catalog.families(problem, kind)) unused.insert(family);
  }
  for (const Problem& problem : problems) {
    const bool own = std::ssize(configs) % shard.count == shard.index;
    for (const Config& config :
         configs.emplace_back(sample_configs(problem, device.info(), and_defaults, dice))) {
      unused.erase(catalog.find(config.family, problem, kind));
      if (own) ahead.add(catalog.lower(config, problem, device.info()));
    }
  }
  for (std::size_t i = shard.index; i < problems.size(); i += shard.count) {
    CheckOptions options = guard_bands ? CheckOptions{} : CheckOptions{.guard_bytes = 0};
    Checker checker{device, test_references(), problems[i], options};
    options.holes = true;
    Checker with_holes{device, test_references(), problems[i], options};
    for (const Config& config : configs[i]) {
      const Family* family = catalog.find(config.family, problems[i], kind);
      const auto passed = [&](const Outcome& outcome) {
        return outcome.ok() || (outcome.status == Status::inexact && family->stock && !family->deterministic);
      };
      const Outcome outcome = outcome_of([&] {
        const auto plan = device.load(catalog.lower(config, problems[i], device.info()));
        if (Outcome holes = with_holes.check(*plan); !passed(holes)) return holes;
        return family->deterministic ? checker.check_twice(*plan) : checker.check(*plan);
      });
      EXPECT_TRUE(passed(outcome)) << problem_key(problems[i]) << "\n"
                                   << to_string(config) << "\n"
                                   << outcome.reason;
    }
  }
  for (const Family* family : unused) ADD_FAILURE() << "no problem ran " << family->name;
}

void expect_non_finite_values_kept(Device& device) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  struct Case {
    const char* fields;
    std::vector<double> filter;
    double hole;  // in the middle of a plane of ones
    int nans;
    int infinities;
  };
  std::vector<double> ring(36, 1);
  ring[14] = ring[15] = ring[20] = ring[21] = 0;
  for (const Case& one : std::initializer_list<Case>{
           {"'op':'interpolate','mode':'bilinear','shape':[1,1,4,4],'size':8", {}, NAN, 16, 0},
           {"'op':'interpolate','mode':'bilinear','shape':[1,1,4,4],'size':8", {}, -kInfinity, 0, 16},
           // Every second output lies on an input, and has no weight on that input's neighbours.
           {"'op':'interpolate','mode':'bicubic','align_corners':true,'shape':[1,1,9,9],'size':17",
            {},
            NAN,
            25,
            0},
           {"'op':'interpolate','mode':'bicubic','antialias':true,'shape':[1,1,6,6],'size':6", {}, NAN, 1, 0},
           {"'op':'interpolate_backward','mode':'nearest','shape':[1,1,7,5],'size':[12,16]",
            {},
            kInfinity,
            0,
            1},
           {"'op':'interpolate_backward','mode':'bicubic','shape':[1,1,8,8],'size':16", {}, kInfinity, 0, 16},
           {"'op':'interpolate','mode':'lanczos','antialias':true,'shape':[1,1,9,9],'size':9", {}, NAN, 1, 0},
           {"'op':'interpolate','mode':'trilinear','align_corners':true,'shape':[1,1,3,3,3],'size':5",
            {},
            NAN,
            18,
            0},
           // A tap is a term even where it is zero; an inserted zero is none.
           {"'op':'upfirdn2d','dtype':'half','shape':[1,1,16,16],'filter_shape':[6,6]", ring, kInfinity, 4,
            32},
           {"'op':'upfirdn2d','shape':[1,1,40,48],'filter_shape':[17],'padding':8",
            std::vector<double>(17, 1), kInfinity, 0, 17 * 17},
           {"'op':'upfirdn2d','shape':[1,1,8,8],'filter_shape':[3],'up':2,'padding':1",
            {1, 0, 1},
            kInfinity,
            5,
            4}}) {
    const Problem problem = problem_from(one.fields);
    std::vector<double> input(problem.input().elements(), 1);
    input[problem.input().height() / 2 * problem.input().width() + problem.input().width() / 2] = one.hole;
    for (const Config& config : family_defaults(problem, device.info(), false)) {
      SCOPED_TRACE(one.fields + (" " + to_string(config)));
      const std::vector<double> output = run_on_values(device, problem, config, input, one.filter);
      EXPECT_EQ(std::ranges::count_if(output, [](double y) { return std::isnan(y); }), one.nans);
      EXPECT_EQ(std::ranges::count_if(output, [](double y) { return std::isinf(y); }), one.infinities);
    }
  }
}

}  // namespace ft
