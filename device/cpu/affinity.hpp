// Where the process's threads may run.
#pragma once

#include <sched.h>

#include <optional>

namespace ft {

// The CPUs of the calling thread and of the main one. An OpenMP runtime may have bound those two to a place
// each, which a new thread would inherit; then all its places count. None where the system does not say.
std::optional<cpu_set_t> process_cpus();

}  // namespace ft
