#include "net/ip.h"

#include <gtest/gtest.h>

namespace scribed {
namespace {

bool is_in_range(const std::string& range, const std::string& address) {
  return IpRange::parse(range).value().contains(parse_ip(address).value());
}

TEST(IpRange, ComparesOnlyThePrefix) {
  EXPECT_TRUE(is_in_range("10.1.2.3/9", "10.127.255.255"));
  EXPECT_FALSE(is_in_range("10.1.2.3/9", "10.128.0.0"));
  EXPECT_TRUE(is_in_range("10.1.2.3", "::ffff:10.1.2.3"));
  EXPECT_FALSE(is_in_range("10.1.2.3", "10.1.2.2"));
  EXPECT_TRUE(is_in_range("2001:db8::/127", "2001:db8::1"));
  EXPECT_FALSE(is_in_range("2001:db8::/127", "2001:db8::2"));
  EXPECT_FALSE(is_in_range("0.0.0.0/0", "::1"));
  EXPECT_TRUE(is_in_range("::/0", "10.1.2.3"));
}

TEST(IpRange, RejectsMalformedText) {
  for (const char* text : {"", "10.1", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8x",
                           "10.0.0.0/4294967296", "::/129", "fe80::1%lo", "localhost"}) {
    EXPECT_FALSE(IpRange::parse(text)) << text;
  }
}

}  // namespace
}  // namespace scribed
