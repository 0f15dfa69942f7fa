#include "gpu/cache/kernel_cache.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include "gpu/cache/files.hpp"

namespace recurra::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kAmpleBytes = 1 << 30;

class KernelCacheTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }
  /// All in one shard.
  static Digest key(std::uint64_t number) { return {0, number}; }
  static std::string binary(std::uint64_t number, std::size_t bytes) {
    std::string contents(bytes, static_cast<char>(number));
    return contents;
  }
  static void make_older(const fs::path& path) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(2));
  }

  const fs::path folder = fs::path(testing::TempDir()) / ("recurra-cache-test-" + std::to_string(getpid()));
  const KernelCache cache{folder, kAmpleBytes};
};

TEST_F(KernelCacheTest, GivesBackWhatWasStoredUnderTheSameKey) {
  const std::string stored("two\nlines\0and more", 18);
  cache.store(key(1), stored);
  EXPECT_EQ(cache.load(key(1)), stored);
  EXPECT_EQ(cache.load(key(2)), std::nullopt);
}

TEST_F(KernelCacheTest, AnyChangedByteOrLengthIsAMiss) {
  cache.store(key(1), "binary");
  const fs::path path = files().at(0);
  const std::string intact = read_cache_file(path).value();
  for (std::size_t i = 0; i < intact.size(); ++i) {
    std::string flipped = intact;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, intact.substr(0, i), intact + 'x'}) {
      ASSERT_TRUE(write_atomically(path, damaged));
      ASSERT_EQ(cache.load(key(1)), std::nullopt) << damaged;
    }
  }
}

TEST_F(KernelCacheTest, AFileUnderAnotherKeysNameIsAMiss) {
  cache.store(key(1), "first");
  cache.store(key(2), "second");
  const auto both = files();
  fs::rename(both[0], both[1]);
  EXPECT_EQ(cache.load(key(1)), std::nullopt);
  EXPECT_EQ(cache.load(key(2)), std::nullopt);
}

TEST_F(KernelCacheTest, AFolderThatCannotBeWrittenOnlyMisses) {
  ASSERT_TRUE(write_atomically(folder / "file", ""));
  const KernelCache blocked(folder / "file", kAmpleBytes);
  blocked.store(key(1), "binary");
  EXPECT_EQ(blocked.load(key(1)), std::nullopt);
  EXPECT_EQ(files().size(), 1U);
}

TEST_F(KernelCacheTest, RemovesTheLeastRecentlyUsedAndNothingForeign) {
  const KernelCache small(folder, 16 * 3500);  // Three entries a shard.
  for (std::uint64_t i = 1; i <= 3; ++i) {
    small.store(key(i), binary(i, 1000));
    for (const fs::path& path : files()) make_older(path);
  }
  const fs::path shard = files().at(0).parent_path();
  for (const char* name : {"notes.txt", "killed.partial"}) {
    std::ofstream(shard / name) << "text";
    make_older(shard / name);
  }
  ASSERT_TRUE(small.load(key(1)));
  small.store(key(4), binary(4, 1000));
  EXPECT_FALSE(small.load(key(2)));
  for (const int kept : {1, 3, 4}) EXPECT_EQ(small.load(key(kept)), binary(kept, 1000));
  EXPECT_TRUE(fs::exists(shard / "notes.txt"));
  EXPECT_FALSE(fs::exists(shard / "killed.partial"));
}

TEST_F(KernelCacheTest, WritersKilledAtAnyMomentLeaveWholeEntries) {
  constexpr std::size_t kBytes = 1 << 20;
  constexpr std::uint64_t kKeys = 4;
  for (std::uint64_t i = 0; i < kKeys; ++i) cache.store(key(i), binary(i, kBytes));
  std::vector<pid_t> writers;
  for (int i = 0; i < 8; ++i) {
    const pid_t writer = fork();
    ASSERT_GE(writer, 0);
    if (writer == 0) {
      for (std::uint64_t turn = 0; turn < 1000; ++turn) cache.store(key(turn % kKeys), binary(turn % kKeys, kBytes));
      _exit(0);
    }
    writers.push_back(writer);
  }
  for (const pid_t writer : writers) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    for (std::uint64_t i = 0; i < kKeys; ++i) EXPECT_TRUE(cache.load(key(i)) == binary(i, kBytes));
  }
}

}  // namespace
}  // namespace recurra::gpu
