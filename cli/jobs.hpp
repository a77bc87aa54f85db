// From the arguments of bench and profile to what they run, and what they run it on.
#pragma once

#include "bench/subject.hpp"
#include "cli/commands.hpp"

namespace ft {

struct Jobs {
  // `config` is --config. Tells of each workload that it leaves out.
  Jobs(const CommonArguments& common, const std::string& config);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;

  const std::vector<Workload> workloads;
  const Catalog catalog;
  const Selector selector;
  const std::unique_ptr<Device> device;
  const Rig rig;
  std::vector<Job> list;  // not empty
  int skipped = 0;        // those to which --config does not apply
};

}  // namespace ft
