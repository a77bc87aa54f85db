// The command that says what the selector picks, and why.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/arguments.hpp"
#include "cli/output.hpp"
#include "cli/why.hpp"
#include "core/text.hpp"
#include "formats/records.hpp"
#include "reports/text.hpp"
#include "tuner/worker.hpp"

namespace ft {
namespace {

constexpr int kExplanationVersion = 1;

OrderedJson to_json(const Workload& workload, const Choice& choice, std::int64_t workspace_bytes) {
  OrderedJson object{{"name", workload.name}, {"config", to_string(choice.config)}};
  write_config(choice.config, object);
  object["match"] = name_of(choice.match);
  object["checked"] = choice.checked;
  object["workspace_bytes"] = workspace_bytes;
  object["bytes"] = workload.problem.bytes();
  object["multiply_adds"] = workload.problem.multiply_adds();
  object["problem"] = to_json(workload.problem);
  if (choice.entry != nullptr) {
    object["entry"] = {{"name", choice.entry->name},
                       {"device", choice.entry_device->name},
                       {"time_us", choice.entry->time_us}};
  }
  return object;
}

std::string origin(const Choice& choice) {
  if (choice.entry == nullptr) return "-";
  return choice.entry->name + (choice.match == Match::other_device ? " on " + choice.entry_device->name : "");
}

// A common card of that architecture. If the table has a model of it, that lends its name.
DeviceInfo absent_card(const std::string& architecture, const Table& table) {
  std::vector<std::string> names;
  for (const Card& card : known_cards()) {
    DeviceInfo info = card.info();
    if (names.emplace_back(info.identity.architecture) != lower_case(architecture)) continue;
    for (const DeviceTable& section : table.devices) {
      if (section.device.architecture == names.back() && !section.entries.empty())
        info.identity.name = section.device.name;
    }
    return info;
  }
  throw InputError{{.field = "--arch",
                    .value = fmt::format("\"{}\"", architecture),
                    .expected = "one of " + join(names, ", "),
                    .remedy = "Take the nearest before it."}};
}

}  // namespace

Exit run_explain(const CommonArguments& common, const ExplainArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  const Table table = load_table(common);
  const DeviceOptions options = device_options(common, catalog);
  const Selector selector{catalog, table, options};
  const bool is_here = arguments.architecture.empty();
  std::optional<WorkerEvaluator> worker;
  if (is_here && arguments.why)
    worker.emplace(common.registry.references, WorkerOptions{worker_arguments(common)});
  const DeviceInfo device = worker    ? worker->device()
                            : is_here ? open_chosen_device(common, catalog)->info()
                                      : absent_card(arguments.architecture, table);

  WhyFinder finder{catalog, device, options, worker ? &*worker : nullptr};
  if (arguments.why && !table_path(common).empty() &&
      std::filesystem::exists(journal_path(table_path(common)))) {
    read_journal(
        journal_path(table_path(common)), catalog.operators(),
        [&](const JournalRecord& record) { finder.learn(record); }, print_message);
  }
  const std::vector<ResolvedConfig> rivals =
      arguments.config.empty() ? std::vector<ResolvedConfig>(workloads.size())
                               : resolve_config(arguments.config, workloads, catalog, device);

  OrderedJson list = OrderedJson::array();
  std::vector<Row> rows{{"workload", "match", "checked", "entry", "workspace", "config"}};
  std::string reasons;
  Exit status = kSuccess;
  for (const Workload& workload : workloads) {
    const Problem& problem = workload.problem;
    const Choice choice = selector.lookup().choose(problem, device, common.allow_nondeterministic);
    const std::int64_t workspace = catalog.lower(choice.config, problem, device).workspace_bytes;
    const std::optional<Config>& rival = rivals[list.size()].config;
    list.push_back(arguments.as_json ? to_json(workload, choice, workspace) : OrderedJson{});
    if (!arguments.as_json) {
      rows.push_back({workload.name, std::string{name_of(choice.match)}, choice.checked ? "yes" : "no",
                      origin(choice), std::to_string(workspace), to_string(choice.config)});
    }
    if (!arguments.why || problem.empty()) continue;
    try {
      if (worker) worker->require_fits(problem);
      const Why why = finder.find(problem, choice, rival);
      list.back()["why"] = why_json(why, problem);
      reasons += fmt::format("\n{}:\n{}", workload.name, why_text(why, problem));
    } catch (const OutOfMemory& error) {
      print_message(fmt::format("{} was not timed: {}", workload.name, error.what()));
      status = kNoVerdict;
    }
  }
  const OrderedJson all{
      {"version", kExplanationVersion}, {"device", to_json(device.identity)}, {"workloads", std::move(list)}};
  print(arguments.as_json ? all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                          : "On " + describe(device.identity) + ":\n" + columns(rows, "llllrl") + reasons);
  return status;
}

}  // namespace ft
