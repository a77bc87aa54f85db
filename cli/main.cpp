#include "cli/commands.hpp"

int main(int argc, char** argv) { return ft::run_command_line(argc, argv); }
