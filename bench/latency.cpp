// The spread of a warm bound call's time on one CPU thread, as an audio callback or a control loop would see it.
//
//     latency MODEL [NAME=1x576 ...]
//
// An argument gives a float input's shape, or a scalar integer's value. Other open sizes are 1. Inputs are zeros.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <sstream>

#include "recurra/recurra.hpp"

namespace {

using Clock = std::chrono::steady_clock;
constexpr int kCalls = 20'000;

recurra::Array make_input(const recurra::TensorInfo& input, const std::string& argument) {
  if (input.type == recurra::DataType::Int64 && input.shape && input.shape->empty()) return std::stoll(argument);
  recurra::Shape shape;
  std::istringstream sizes(argument);
  for (std::string size; std::getline(sizes, size, 'x');) shape.push_back(std::stoll(size));
  if (argument.empty() && input.shape) {
    for (const recurra::Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(1));
  }
  recurra::Array zeros(input.type, shape);
  std::memset(zeros.data(), 0, zeros.bytes());
  return zeros;
}

void measure(const char* path, std::map<std::string, std::string> arguments) {
  const recurra::InferenceSession session(path, {.device = "cpu", .threads = 1});
  std::vector<recurra::Array> inputs;
  std::vector<recurra::Feed> feeds;
  for (const recurra::TensorInfo& input : session.get_inputs()) {
    feeds.emplace_back(input.name, inputs.emplace_back(make_input(input, arguments[input.name])));
  }
  const std::vector<recurra::Array> outputs = session.run(feeds);
  recurra::Bound bound = session.bind(feeds);

  std::vector<double> times(kCalls);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    for (const recurra::Feed& feed : feeds) bound.set(feed);
    bound.run();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const recurra::Array& output = outputs[index];
      bound.read({session.get_outputs()[index].name, output.type(), output.data(), output.count()});
    }
    time = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::printf("set, run and read, in microseconds: median %.1f, 99th percentile %.1f, 99.9th %.1f, most %.1f\n",
              times[kCalls / 2], times[kCalls * 99 / 100], times[kCalls * 999 / 1000], times.back());
}

}  // namespace

int main(int count, char** words) try {
  if (count < 2) throw std::invalid_argument("usage: latency MODEL [NAME=1x576 ...]");
  std::map<std::string, std::string> arguments;
  for (const std::string word : std::span(words + 2, words + count)) {
    arguments[word.substr(0, word.rfind('='))] = word.substr(word.rfind('=') + 1);
  }
  measure(words[1], arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
