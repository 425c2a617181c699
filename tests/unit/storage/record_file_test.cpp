#include "storage/record_file.h"

#include <gmock/gmock.h>

#include "unit/storage/string_file.h"
#include "util/error.h"

namespace scribed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;

// Where the fields of a record's header start.
constexpr std::size_t marker_field = 0;
constexpr std::size_t length_field = 4;
constexpr std::size_t synced_field = 8;
constexpr std::size_t checksum_field = 16;

class RecordFile : public testing::Test {
 protected:
  /// These two return where the record starts.
  std::uint64_t write(std::string_view payload) {
    const std::uint64_t start = writer.size();
    writer.append(payload);
    return start;
  }
  std::uint64_t write_and_sync(std::string_view payload) {
    const std::uint64_t start = write(payload);
    writer.note_synced(writer.size());
    return start;
  }

  void flip(std::uint64_t offset) { file->bytes.at(offset) ^= 0x40; }

  std::vector<std::string> read() {
    const FileHeader header = read_file_header(*file, FileKind::spool, "file").value();
    RecordReader reader(*file, header.salt, 0, file->bytes.size(), damage);
    std::vector<std::string> payloads;
    for (std::string payload; reader.next(payload);) payloads.push_back(payload);
    return payloads;
  }

  void expect_only_that_record_lost(std::size_t damaged_byte) {
    write_and_sync("one");
    const std::uint64_t second = write_and_sync("two");
    const std::uint64_t third = write("three");
    flip(second + damaged_byte);
    EXPECT_THAT(read(), ElementsAre("one", "three"));
    EXPECT_THAT(damage, ElementsAre(Pair(second, third - second)));
  }

  std::shared_ptr<StringFile> file = std::make_shared<StringFile>();
  RecordWriter writer{file, {FileKind::spool, 0x1234'5678'9abc'def0, {1, 2, 3}}};
  Damage damage;
};

TEST_F(RecordFile, RecordsOfAnySizeComeBack) {
  const std::string large(1'000'000, 'x');
  writer.append(std::vector<std::string_view>{"one", "", large});
  EXPECT_THAT(read(), ElementsAre("one", "", large));
  EXPECT_THAT(read_file_header(*file, FileKind::spool, "file")->fields, ElementsAre(1, 2, 3));
}

TEST_F(RecordFile, ADamagedMarkerCostsOneRecord) { expect_only_that_record_lost(marker_field); }
TEST_F(RecordFile, ALengthThatReachesIntoTheNextRecordCostsOneRecord) {
  write_and_sync("one");
  const std::uint64_t second = write_and_sync("two");
  write(std::string(100, 'x'));
  flip(second + length_field);
  EXPECT_THAT(read(), ElementsAre("one", std::string(100, 'x')));
}
TEST_F(RecordFile, ALengthBeyondTheFileCostsOneRecord) { expect_only_that_record_lost(length_field + 3); }
TEST_F(RecordFile, ADamagedSyncedFieldCostsOneRecord) { expect_only_that_record_lost(synced_field); }
TEST_F(RecordFile, ADamagedChecksumCostsOneRecord) { expect_only_that_record_lost(checksum_field); }
TEST_F(RecordFile, ADamagedPayloadCostsOneRecord) { expect_only_that_record_lost(record_header_size); }

TEST_F(RecordFile, ATailTornAtAnyByteEndsTheFileAndIsNoDamage) {
  write_and_sync("one");
  const std::uint64_t second = write("two");
  while (file->bytes.size() > second) {
    file->bytes.pop_back();
    EXPECT_THAT(read(), ElementsAre("one"));
  }
  EXPECT_THAT(damage, IsEmpty());
}

TEST_F(RecordFile, ReservedZerosAreNoDamage) {
  write_and_sync("one");
  file->reserve(1'000'000);
  EXPECT_THAT(read(), ElementsAre("one"));
  EXPECT_THAT(damage, IsEmpty());
}

TEST_F(RecordFile, UnsyncedRecordsAfterAHoleAreNotReplayed) {
  write_and_sync("one");
  const std::uint64_t hole = write("two");
  write("three");
  flip(hole + record_header_size);
  EXPECT_THAT(read(), ElementsAre("one"));
  EXPECT_THAT(damage, IsEmpty());
}

TEST_F(RecordFile, AMuchLaterRecordCanProveDamage) {
  const std::uint64_t first = write("one");
  write("two");
  write_and_sync("three");
  write("four");
  flip(first);
  EXPECT_THAT(read(), ElementsAre("two", "three", "four"));
}

TEST_F(RecordFile, AZeroedStretchIsSkippedWhereverItEnds) {
  // The reader searches in windows of 256 KiB, and a marker may lie across two.
  for (std::size_t size = 256 * 1024 - 32; size < 256 * 1024 - 16; ++size) {
    file->bytes.clear();
    writer = RecordWriter(file, {FileKind::spool, 0x1234'5678});
    const std::uint64_t first = write_and_sync(std::string(size, 'x'));
    const std::uint64_t second = write("two");
    file->bytes.replace(first, second - first, second - first, '\0');
    EXPECT_THAT(read(), ElementsAre("two")) << size;
  }
}

TEST_F(RecordFile, TwoDamagedPlacesAreBothCounted) {
  const std::uint64_t first = write_and_sync("one");
  write_and_sync("two");
  const std::uint64_t third = write_and_sync("six");
  write("four");
  flip(first);
  flip(third);
  EXPECT_THAT(read(), ElementsAre("two", "four"));
  EXPECT_THAT(damage, ElementsAre(Pair(first, record_header_size + 3), Pair(third, record_header_size + 3)));
}

TEST_F(RecordFile, ARecycledFileDoesNotReplayItsOldRecords) {
  write_and_sync("old");
  write_and_sync("older");
  // The same marker, so that only the checksums tell the two uses apart.
  writer = RecordWriter(file, {FileKind::spool, 0x9abc'def0});
  write_and_sync("new");
  EXPECT_THAT(read(), ElementsAre("new"));
  EXPECT_THAT(damage, IsEmpty());
}

TEST_F(RecordFile, AHeaderThatIsDamagedOrShortOrOfAnotherKindIsNone) {
  EXPECT_FALSE(read_file_header(*file, FileKind::segment, "file"));
  flip(20);
  flip(21);
  EXPECT_FALSE(read_file_header(*file, FileKind::spool, "file"));
  flip(20);
  flip(21);
  file->bytes.pop_back();
  EXPECT_FALSE(read_file_header(*file, FileKind::spool, "file"));
}

TEST_F(RecordFile, AnyFlippedBitOfTheHeaderIsCorrected) {
  const std::string original = file->bytes;
  const std::optional<FileHeader> expected = read_file_header(*file, FileKind::spool, "file");
  ASSERT_TRUE(expected);
  for (std::size_t bit = 0; bit < 8 * file_header_size; ++bit) {
    file->bytes = original;
    file->bytes[bit / 8] = static_cast<char>(original[bit / 8] ^ (1 << bit % 8));
    EXPECT_EQ(read_file_header(*file, FileKind::spool, "file"), expected) << "bit " << bit;
  }
}

TEST_F(RecordFile, AnUnknownVersionIsAnError) {
  file->bytes[8] = 99;
  EXPECT_THAT([&] { read(); }, ThrowsMessage<Error>(HasSubstr("file has format version 99")));
}

}  // namespace
}  // namespace scribed
