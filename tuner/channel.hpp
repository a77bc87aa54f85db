// Lines of text between the tuner and a worker, and the process at the far end.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ft {

// One end of a socket pair. The two sides take turns.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_{descriptor} {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // If the other side has gone, the next `receive` says so.
  void send(std::string line) const;

  // None where the other side has gone, or `keep_waiting` said no. That is asked after each silent
  // kTickSeconds; a count of those leaves out any time for which the job was suspended.
  [[nodiscard]] std::optional<std::string> receive(const std::function<bool()>& keep_waiting) const;
  static constexpr double kTickSeconds = 0.02;

 private:
  int descriptor_;
};

// This program, started anew with a channel as its standard input. It is killed with this object.
class Child {
 public:
  explicit Child(std::vector<std::string> arguments);
  ~Child() { stop(); }

  [[nodiscard]] const Channel& channel() const { return *channel_; }
  // Kills it unless it has ended, and gives its status as waitpid does.
  int stop();

 private:
  std::optional<Channel> channel_;
  pid_t id_ = 0;
};

}  // namespace ft
