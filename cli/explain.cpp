// firtune explain

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "formats/records.hpp"
#include "reports/columns.hpp"

namespace ft {
namespace {

constexpr int kExplanationVersion = 1;

OrderedJson to_json(const Workload& workload, const Choice& choice, std::int64_t workspace_bytes) {
  OrderedJson object{{"name", workload.name}, {"config", to_string(choice.config)}};
  write_config(choice.config, object);
  object["match"] = name_of(choice.match);
  object["checked"] = choice.checked;
  object["workspace_bytes"] = workspace_bytes;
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

}  // namespace

Exit run_explain(const CommonArguments& common, bool as_json) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  const Selector selector{catalog, load_table(table_path(common)), device_options(common, catalog)};
  const DeviceInfo device = open_chosen_device(common, catalog)->info();

  OrderedJson list = OrderedJson::array();
  std::vector<Row> rows{{"workload", "match", "checked", "entry", "workspace", "config"}};
  for (const Workload& workload : workloads) {
    const Choice choice = selector.lookup().choose(workload.problem, device, common.allow_nondeterministic);
    const std::int64_t workspace = catalog.lower(choice.config, workload.problem, device).workspace_bytes;
    list.push_back(to_json(workload, choice, workspace));
    rows.push_back({workload.name, std::string{name_of(choice.match)}, choice.checked ? "yes" : "no",
                    origin(choice), std::to_string(workspace), to_string(choice.config)});
  }
  const OrderedJson all{
      {"version", kExplanationVersion}, {"device", to_json(device.identity)}, {"workloads", list}};
  print(as_json ? all.dump(2) + '\n' : "On " + describe(device.identity) + ":\n" + columns(rows, "llllrl"));
  return kFine;
}

}  // namespace ft
