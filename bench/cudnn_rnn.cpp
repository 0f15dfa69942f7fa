// Times cudnnRNNForward with tensors on the device: every algorithm, with and without a CUDA graph.
// Each line of input is "cell layers directions input hidden batch steps precision". The answer is the fastest way
// and its median microseconds from call to completion.

#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// The rule of timing.py.
constexpr double kMicrosecondsEach = 6e4;
constexpr std::size_t kFewestCalls = 3;
// Above this batch the dynamic algorithm takes long to compile and does not win.
constexpr int kLargestDynamicBatch = 64;

struct Problem {
  std::string cell;
  int layers = 0;
  int directions = 0;
  int input = 0;
  int hidden = 0;
  int batch = 0;
  int steps = 0;
  std::string precision;

  bool half() const { return precision == "fp16"; }
  std::size_t element_bytes() const { return half() ? 2 : 4; }
  cudnnDataType_t type() const { return half() ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT; }
};

using Memory = std::shared_ptr<void>;

Memory allocate(std::size_t bytes) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes + 256) != cudaSuccess) throw std::runtime_error("the GPU is out of memory or lost");
  return {memory, cudaFree};
}

// Random values, since a GPU multiplies zeros faster. A block of them is repeated.
Memory random_tensor(const Problem& problem, std::size_t count, float scale) {
  const std::size_t block = std::min<std::size_t>(count, 1 << 18);
  std::minstd_rand generator(1);
  std::uniform_real_distribution<float> uniform(-scale, scale);
  std::vector<float> singles(block);
  std::ranges::generate(singles, [&] { return uniform(generator); });
  const std::vector<__half> halves(singles.begin(), problem.half() ? singles.end() : singles.begin());
  const void* values = problem.half() ? static_cast<const void*>(halves.data()) : singles.data();

  const std::size_t bytes = count * problem.element_bytes();
  Memory memory = allocate(bytes);
  std::size_t filled = block * problem.element_bytes();
  cudaMemcpy(memory.get(), values, filled, cudaMemcpyHostToDevice);
  for (; filled < bytes; filled *= 2) {
    cudaMemcpy(static_cast<char*>(memory.get()) + filled, memory.get(), std::min(filled, bytes - filled),
               cudaMemcpyDeviceToDevice);
  }
  return memory;
}

template <class Handle>
std::shared_ptr<std::remove_pointer_t<Handle>> create(cudnnStatus_t (*make)(Handle*), cudnnStatus_t (*drop)(Handle)) {
  Handle handle = nullptr;
  if (make(&handle) != CUDNN_STATUS_SUCCESS) throw std::runtime_error("cuDNN could not create an object");
  return {handle, drop};
}

// All that does not depend on the algorithm.
struct Tensors {
  explicit Tensors(const Problem& problem) {
    const std::vector<int> steps(problem.batch, problem.steps);
    lengths = allocate(steps.size() * sizeof(int));
    cudaMemcpy(lengths.get(), steps.data(), steps.size() * sizeof(int), cudaMemcpyHostToDevice);
    const auto sequence = [&](cudnnRNNDataDescriptor_t layout, int width) {
      cudnnSetRNNDataDescriptor(layout, problem.type(), CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, problem.steps,
                                problem.batch, width, steps.data(), nullptr);
      return random_tensor(problem, steps.size() * problem.steps * width, 1);
    };
    x = sequence(x_layout.get(), problem.input);
    y = sequence(y_layout.get(), problem.hidden * problem.directions);

    const std::array sizes = {problem.layers * problem.directions, problem.batch, problem.hidden};
    const std::array strides = {problem.batch * problem.hidden, problem.hidden, 1};
    cudnnSetTensorNdDescriptor(state_layout.get(), problem.type(), 3, sizes.data(), strides.data());
    for (Memory* state : {&h, &c, &final_h, &final_c}) {
      *state = random_tensor(problem, static_cast<std::size_t>(sizes[0]) * strides[0], 0.5F);
    }
  }

  std::shared_ptr<cudnnRNNDataStruct> x_layout = create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
  std::shared_ptr<cudnnRNNDataStruct> y_layout = create(cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);
  std::shared_ptr<cudnnTensorStruct> state_layout = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  Memory lengths, x, y, h, c, final_h, final_c;
};

using Call = std::function<bool()>;

struct Times {
  double plain = kNever;
  double graph = kNever;
};

class Timer {
 public:
  Timer() {
    cudaStreamCreate(&stream_);
    cudnnSetStream(cudnn_.get(), stream_);
  }

  Times time(const Problem& problem, const Tensors& tensors, cudnnRNNAlgo_t algorithm) const {
    const auto network = create(cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor);
    std::size_t weight_bytes = 0;
    std::size_t scratch_bytes = 0;
    std::size_t reserve_bytes = 0;
    if (!describe(network.get(), problem, algorithm) ||
        cudnnGetRNNWeightSpaceSize(cudnn_.get(), network.get(), &weight_bytes) != CUDNN_STATUS_SUCCESS ||
        cudnnGetRNNTempSpaceSizes(cudnn_.get(), network.get(), CUDNN_FWD_MODE_INFERENCE, tensors.x_layout.get(),
                                  &scratch_bytes, &reserve_bytes) != CUDNN_STATUS_SUCCESS) {
      return {};
    }
    const float scale = 1 / std::sqrt(static_cast<float>(problem.hidden));
    const Memory weights = random_tensor(problem, weight_bytes / problem.element_bytes(), scale);
    const Memory scratch = allocate(scratch_bytes);
    cudaDeviceSynchronize();

    const Call forward = [&] {
      return cudnnRNNForward(cudnn_.get(), network.get(), CUDNN_FWD_MODE_INFERENCE,
                             static_cast<const int*>(tensors.lengths.get()), tensors.x_layout.get(), tensors.x.get(),
                             tensors.y_layout.get(), tensors.y.get(), tensors.state_layout.get(), tensors.h.get(),
                             tensors.final_h.get(), tensors.state_layout.get(), tensors.c.get(), tensors.final_c.get(),
                             weight_bytes, weights.get(), scratch_bytes, scratch.get(), 0,
                             nullptr) == CUDNN_STATUS_SUCCESS;
    };
    Times times = {.plain = median(forward)};
    if (times.plain != kNever) times.graph = median_as_graph(forward);
    cudaGetLastError();
    return times;
  }

 private:
  // Fp32 means real fp32: the default arithmetic would round operands to TF32.
  bool describe(cudnnRNNDescriptor_t network, const Problem& problem, cudnnRNNAlgo_t algorithm) const {
    const cudnnStatus_t status = cudnnSetRNNDescriptor_v8(
        network, algorithm, problem.cell == "gru" ? CUDNN_GRU : CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
        problem.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, problem.type(),
        CUDNN_DATA_FLOAT, problem.half() ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH, problem.input, problem.hidden,
        problem.hidden, problem.layers, nullptr, 0);
    if (status != CUDNN_STATUS_SUCCESS) return false;
    return algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC ||
           (problem.batch <= kLargestDynamicBatch &&
            cudnnBuildRNNDynamic(cudnn_.get(), network, problem.batch) == CUDNN_STATUS_SUCCESS);
  }

  // Empty if a call fails.
  std::vector<double> sample(const Call& call, double microseconds, std::size_t fewest) const {
    std::vector<double> times;
    for (double total = 0; times.size() < fewest || total < microseconds; total += times.back()) {
      const auto start = std::chrono::steady_clock::now();
      if (!call() || cudaStreamSynchronize(stream_) != cudaSuccess) return {};
      times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    return times;
  }

  double median(const Call& call) const {
    if (sample(call, kMicrosecondsEach / 4, 1).empty()) return kNever;
    std::vector<double> times = sample(call, kMicrosecondsEach, kFewestCalls);
    std::ranges::sort(times);
    return times.empty() ? kNever : times[times.size() / 2];
  }

  double median_as_graph(const Call& call) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    double result = kNever;
    cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed);
    const bool recorded = call();
    if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess && recorded &&
        cudaGraphInstantiate(&instance, graph, 0) == cudaSuccess) {
      result = median([&] { return cudaGraphLaunch(instance, stream_) == cudaSuccess; });
      cudaGraphExecDestroy(instance);
    }
    if (graph != nullptr) cudaGraphDestroy(graph);
    return result;
  }

  std::shared_ptr<cudnnContext> cudnn_ = create(cudnnCreate, cudnnDestroy);
  cudaStream_t stream_ = nullptr;
};

}  // namespace

int main() try {
  const std::array<std::pair<cudnnRNNAlgo_t, std::string>, 4> algorithms = {{
      {CUDNN_RNN_ALGO_STANDARD, "standard"},
      {CUDNN_RNN_ALGO_PERSIST_STATIC, "static"},
      {CUDNN_RNN_ALGO_PERSIST_DYNAMIC, "dynamic"},
      {CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, "small_h"},
  }};
  const Timer timer;
  Problem problem;
  while (std::cin >> problem.cell >> problem.layers >> problem.directions >> problem.input >> problem.hidden >>
         problem.batch >> problem.steps >> problem.precision) {
    const Tensors tensors(problem);
    std::pair<double, std::string> best = {kNever, ""};
    for (const auto& [algorithm, name] : algorithms) {
      const Times times = timer.time(problem, tensors, algorithm);
      best = std::min({best, {times.plain, name}, {times.graph, name + "+graph"}});
    }
    if (best.first == kNever) throw std::runtime_error("no algorithm ran");
    std::cout << best.second << ' ' << best.first << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "cuDNN timer: " << error.what() << '\n';
  return 1;
}
