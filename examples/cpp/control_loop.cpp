// Runs a recurrent policy in a control loop: each 60 numbers on standard input give a line of 16 actions.
//
//     control_loop policy.onnx < observations.txt

#include <algorithm>
#include <array>
#include <cstdio>
#include <recurra/recurra.hpp>
#include <span>

namespace {

bool read_sensors(std::span<float> seen) {
  return std::ranges::all_of(seen, [](float& value) { return std::scanf("%f", &value) == 1; });
}

void drive_motors(std::span<const float> action) {
  for (const float value : action) std::printf("%.6f ", value);
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s policy.onnx < OBSERVATIONS\n", argv[0]);
    return 1;
  }
  recurra::InferenceSession session(argv[1], {.device = "cpu", .threads = 1});
  auto robot = session.streams(1, {{"h_out", "h_in"}, {"c_out", "c_in"}});
  std::array<float, 60> seen{};
  std::array<float, 16> action{};
  while (read_sensors(seen)) {
    robot.step({{"obs", std::span(seen)}}, {{"actions", std::span(action)}});
    drive_motors(action);
  }
} catch (const recurra::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
