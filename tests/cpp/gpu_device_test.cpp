#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <thread>

#include "expect_error.hpp"
#include "gpu/device/device.hpp"
#include "gpu/gpu_backend.hpp"
#include "graph/text.hpp"
#include "recurra/counters.hpp"

// One suite for the device interface, on each API and each means of completion.

namespace recurra::gpu {
namespace {

constexpr int kThreads = 32;
constexpr std::int64_t kWords = 256;
constexpr std::int64_t kBytes = kWords * 4;

constexpr std::string_view kGlslBuffers = R"(#version 450
#if {0}
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
layout(local_size_x = 32) in;
layout(binding = 0) uniform A {{ uvec4 words; }};
layout(binding = 1) readonly buffer X {{ uint x[]; }};
layout(binding = 2) buffer Y {{ uint y[]; }};
#define exchange(value) subgroupShuffleXor(value, 1)
void main() {{ uint i = gl_GlobalInvocationID.x; uint argument = words.x; {1} }})";

constexpr std::string_view kOpenClBuffers = R"(
#if {0} && defined(cl_intel_required_subgroup_size)
#define exchange(value) sub_group_shuffle_xor(value, 1u)
__attribute__((intel_reqd_sub_group_size({0})))
#elif {0}
uint exchange(uint v) {{ asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+r"(v)); return v; }}
#endif
typedef struct {{ uint words[64]; }} FirstWords;
kernel __attribute__((reqd_work_group_size(32, 1, 1)))
void run(global const uint* x, ulong x_offset, global uint* y, ulong y_offset, constant uint* words, FirstWords first) {{
  x += x_offset / 4; y += y_offset / 4; uint i = get_global_id(0); uint argument = words[0]; {1} }})";

constexpr const char* kGlslToImage = R"(#version 450
layout(local_size_x = 32) in;
layout(binding = 1) readonly buffer X { vec4 x[]; };
layout(binding = 2, rgba32f) writeonly uniform image2D y;
void main() { uint i = gl_GlobalInvocationID.x; imageStore(y, ivec2(i % 16, i / 16), x[i]); })";

constexpr const char* kGlslFromImage = R"(#version 450
layout(local_size_x = 32) in;
layout(binding = 1) uniform sampler2D x;
layout(binding = 2) buffer Y { vec4 y[]; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] = 2 * texelFetch(x, ivec2(i % 16, i / 16), 0); })";

constexpr const char* kOpenClToImage = R"(
typedef struct { uint words[64]; } FirstWords;
kernel void run(global const float4* x, ulong offset, write_only image2d_t y, constant uint* words, FirstWords first) {
  int i = get_global_id(0); write_imagef(y, (int2)(i % 16, i / 16), x[i]); })";

constexpr const char* kOpenClFromImage = R"(
typedef struct { uint words[64]; } FirstWords;
kernel void run(read_only image2d_t x, global float4* y, ulong offset, constant uint* words, FirstWords first) {
  int i = get_global_id(0); y[i] = 2 * read_imagef(x, (int2)(i % 16, i / 16)); })";

BufferRange whole(const std::shared_ptr<Buffer>& buffer) { return {buffer.get(), 0, buffer->bytes()}; }

template <class T>
T* as(const std::shared_ptr<Buffer>& buffer) {
  return reinterpret_cast<T*>(buffer->host());
}

/// The parameter is an API, then RECURRA_DEBUG.
class DeviceTest : public testing::TestWithParam<std::pair<std::string, std::string>> {
 protected:
  void SetUp() override {
    device = open("");
    upload = device->allocate(kBytes, Memory::Upload);
    download = device->allocate(kBytes, Memory::Download);
    first = device->allocate(kBytes, Memory::Device);
    second = device->allocate(kBytes, Memory::Device);
    std::iota(as<std::uint32_t>(upload), as<std::uint32_t>(upload) + kWords, 0);
  }
  void TearDown() override { EXPECT_EQ(gpu_counters().at("validation_messages"), 0); }

  static std::shared_ptr<Device> open(std::string_view more_settings) {
    setenv("RECURRA_DEBUG", text("{},{}", GetParam().second, more_settings).c_str(), 1);
    return open_device(GetParam().first + ":0", DebugSettings::from_environment());
  }

  bool is_glsl() const { return device->capabilities().language == Language::Glsl; }

  /// `body` has the input x, the output y, the index i and one argument.
  KernelSource source(std::string_view body, int subgroup_size = 0) const {
    return {"test",
            is_glsl() ? text(kGlslBuffers, subgroup_size, body) : text(kOpenClBuffers, subgroup_size, body),
            {BindingKind::ReadBuffer, BindingKind::WriteBuffer},
            kThreads,
            subgroup_size > 0};
  }
  std::shared_ptr<const Pipeline> compile(const KernelSource& kernel) const { return device->compile({&kernel, 1})[0]; }
  std::shared_ptr<const Pipeline> adder() const { return compile(source("y[i] = x[i] + argument;")); }

  static Dispatch over(const Pipeline& pipeline, BufferRange from, BufferRange to, std::uint32_t argument = 0) {
    return {&pipeline, {from, to}, {argument}, {static_cast<std::uint32_t>(from.bytes / 4 / kThreads), 1, 1}};
  }
  /// Uploads into `first`, and downloads `result`.
  std::vector<Command> with_copies(std::vector<Command> commands, const std::shared_ptr<Buffer>& result) const {
    commands.insert(commands.begin(), {CopyBytes{whole(upload), whole(first)}, Barrier{}});
    commands.insert(commands.end(), {Barrier{}, CopyBytes{whole(result), whole(download)}});
    return commands;
  }
  void run(const std::vector<Command>& commands) const {
    const auto recording = device->record(commands);
    recording->submit();
    recording->wait();
  }
  std::uint32_t result(std::int64_t i) const { return as<std::uint32_t>(download)[i]; }

  std::shared_ptr<Device> device;
  std::shared_ptr<Buffer> upload, download, first, second;
};

TEST_P(DeviceTest, ReplaysDependentDispatchesOnNewInputs) {
  const auto add = adder();
  const auto recording = device->record(with_copies(
      {over(*add, whole(first), whole(second), 10), Barrier{}, Barrier{}, over(*add, whole(second), whole(first), 200)},
      first));
  for (std::uint32_t round = 0; round < 20; ++round) {
    as<std::uint32_t>(upload)[0] = round;
    recording->submit();
    recording->wait();
    ASSERT_EQ(result(0), round + 210);
    ASSERT_EQ(result(kWords - 1), kWords - 1 + 210);
  }
}

TEST_P(DeviceTest, HonoursRangesAndSkipsEmptyWork) {
  const auto add = adder();
  run(with_copies(
      {FillWords{whole(second), 7}, Barrier{}, FillWords{{second.get(), 0, 0}, 9},
       over(*add, {first.get(), 256, 256}, {second.get(), 512, 256}, 1), over(*add, {first.get(), 0, 0}, whole(second)),
       CopyBytes{{first.get(), 12, 8}, {second.get(), 4, 8}}},
      second));
  for (std::uint32_t i = 0; i < kWords; ++i) {
    const std::uint32_t outside = i == 1 || i == 2 ? i + 2 : 7;
    ASSERT_EQ(result(i), i >= 128 && i < 192 ? i - 64 + 1 : outside) << i;
  }
  run({});
}

TEST_P(DeviceTest, SubmissionsRunInOrder) {
  const auto add = adder();
  const auto produce = device->record(std::vector<Command>{CopyBytes{whole(upload), whole(first)}, Barrier{},
                                                           over(*add, whole(first), whole(second), 5)});
  const auto consume = device->record(std::vector<Command>{CopyBytes{whole(second), whole(download)}});
  produce->submit();
  produce->submit();
  consume->submit();
  consume->wait();
  EXPECT_EQ(result(9), 14U);
}

TEST_P(DeviceTest, MailboxCarriesWordsBothWays) {
  const auto count = compile(source("if (i == 0) y[1] += y[0];"));
  const auto mailbox = device->allocate_mailbox(8);
  const auto recording = device->record(std::vector<Command>{over(*count, whole(first), whole(mailbox))});
  for (const auto& [step, total] : {std::pair(0U, 0U), {3, 3}, {3, 6}, {10, 16}}) {
    as<std::uint32_t>(mailbox)[0] = step;
    recording->submit();
    recording->wait();
    EXPECT_EQ(as<std::uint32_t>(mailbox)[1], total);
  }
}

TEST_P(DeviceTest, ImagesHoldFourFloatsATexel) {
  const auto pipelines = device->compile(std::vector<KernelSource>{
      {"to", is_glsl() ? kGlslToImage : kOpenClToImage, {BindingKind::ReadBuffer, BindingKind::WriteImage}, kThreads},
      {"from",
       is_glsl() ? kGlslFromImage : kOpenClFromImage,
       {BindingKind::ReadImage, BindingKind::WriteBuffer},
       kThreads}});
  const auto image = device->allocate_image(16, 4);
  std::iota(as<float>(upload), as<float>(upload) + kWords, 0.5F);
  run(with_copies({Dispatch{pipelines[0].get(), {whole(first), image.get()}, {}, {2, 1, 1}}, Barrier{},
                   Dispatch{pipelines[1].get(), {image.get(), whole(second)}, {}, {2, 1, 1}}},
                  second));
  for (int i = 0; i < kWords; ++i) ASSERT_EQ(as<float>(download)[i], 2 * i + 1);
}

TEST_P(DeviceTest, SubgroupsShuffleNeighbours) {
  const int size = device->capabilities().subgroup_size;
  if (size == 0 || size > kThreads) GTEST_SKIP() << "the device has no subgroups that divide " << kThreads;
  const auto swap = compile(source("y[i] = exchange(x[i]);", size));
  run(with_copies({over(*swap, whole(first), whole(second))}, second));
  for (std::uint32_t i = 0; i < kWords; ++i) ASSERT_EQ(result(i), i ^ 1U);
}

TEST_P(DeviceTest, TimesEveryCommandInOrder) {
  const auto add = adder();
  const auto commands = with_copies({over(*add, whole(first), whole(second), 1)}, second);
  const auto recording = device->record(commands, RecordingKind::Timed);
  recording->submit();
  recording->wait();
  const auto times = recording->times();
  ASSERT_EQ(times.size(), commands.size());
  EXPECT_EQ(times[0][0], 0);
  EXPECT_GT(times[2][1], times[2][0]);
  EXPECT_GE(times[4][0], times[2][1]);
  EXPECT_EQ(result(1), 2U);
}

TEST_P(DeviceTest, ThreadsShareADevice) {
  const auto work = [&](std::uint32_t amount) {
    const auto add = adder();
    const auto from = device->allocate(kBytes, Memory::Device);
    const auto to = device->allocate(kBytes, Memory::Device);
    const auto seen = device->allocate(kBytes, Memory::Download);
    for (std::uint32_t round = 0; round < 10; ++round) {
      run({FillWords{whole(from), round}, Barrier{}, over(*add, whole(from), whole(to), amount), Barrier{},
           CopyBytes{whole(to), whole(seen)}});
      EXPECT_EQ(as<std::uint32_t>(seen)[kWords - 1], round + amount);
    }
  };
  std::vector<std::jthread> threads;
  for (const std::uint32_t amount : {100, 200, 300, 400}) threads.emplace_back(work, amount);
}

TEST_P(DeviceTest, RefusesWhatIsPastALimit) {
  const auto add = adder();
  EXPECT_ERROR(run({over(*add, whole(first), {second.get(), 256, kBytes})}), "expected a range within 1024 bytes");
  EXPECT_ERROR(run({over(*add, whole(first), {second.get(), 4, 8})}), "expected an offset that is a multiple");
  EXPECT_ERROR(device->allocate_image(1, device->capabilities().max_image_size[1] + 1), "expected an image");
  EXPECT_ERROR(device->allocate(std::int64_t{1} << 50, Memory::Device), "out of memory");
  KernelSource wide = source("");
  wide.bindings.resize(device->capabilities().max_buffers + 1);
  EXPECT_ERROR(compile(wide), "buffers on this device");
  EXPECT_ERROR(compile(source("y[i] = undeclared;")), "undeclared");
}

TEST_P(DeviceTest, RunsOutOfMemoryAndRecovers) {
  const auto cramped = open("memory_bytes=3000");
  auto held = cramped->allocate(2000, Memory::Device);
  EXPECT_ERROR(cramped->allocate(2000, Memory::Device), "2000 more bytes were needed, with 2000 of 3000 in use");
  held.reset();
  EXPECT_EQ(cramped->allocate(2000, Memory::Device)->bytes(), 2000);
}

TEST_P(DeviceTest, ALostDeviceStaysLostAndOthersGoOn) {
  const auto doomed = open("lose_device=2");
  const auto buffer = doomed->allocate(kBytes, Memory::Device);
  const auto recording = doomed->record(std::vector<Command>{FillWords{whole(buffer), 1}});
  recording->submit();
  recording->wait();
  recording->submit();
  EXPECT_ERROR(recording->wait(), "the GPU was lost");
  EXPECT_ERROR(recording->submit(), "the GPU was lost");
  EXPECT_ERROR(doomed->allocate(4, Memory::Device), "the GPU was lost");
  run(with_copies({}, first));
  EXPECT_EQ(result(3), 3U);
}

TEST_P(DeviceTest, UseAfterForkIsAnError) {
  auto recording = device->record(with_copies({}, first));
  const pid_t child = fork();
  if (child == 0) {
    const auto names_fork = [](const std::string& message) { return message.find("after fork") != std::string::npos; };
    const bool refused = names_fork(error_of([&] { recording->submit(); })) &&
                         names_fork(error_of([&] { open(""); })) && names_fork(error_of([&] { upload->host(); }));
    recording.reset();
    first.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  recording->submit();
  recording->wait();
  EXPECT_EQ(result(3), 3U);
}

INSTANTIATE_TEST_SUITE_P(EachApi, DeviceTest,
                         testing::Values(std::pair("vulkan", ""), std::pair("vulkan", "mask=small"),
                                         std::pair("vulkan", "spin_us=200"),
                                         std::pair("vulkan", "completion=event,spin_us=200"), std::pair("opencl", ""),
                                         std::pair("opencl", "completion=finish,mask=small")));

}  // namespace
}  // namespace recurra::gpu
