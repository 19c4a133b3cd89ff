#include "links/net/address.h"

#include <netinet/in.h>
#include <string.h>

static const struct {
  uint32_t network;
  int bits;
} private_ranges[] = {
    {0x00000000, 8},  /* this network */
    {0x0A000000, 8},  /* 10.0.0.0 */
    {0x64400000, 10}, /* 100.64.0.0, carrier-grade NAT */
    {0xA9FE0000, 16}, /* 169.254.0.0, link-local */
    {0xAC100000, 12}, /* 172.16.0.0 */
    {0xC0000000, 24}, /* 192.0.0.0, protocol assignments */
    {0xC0A80000, 16}, /* 192.168.0.0 */
    {0xC6120000, 15}, /* 198.18.0.0, benchmarks */
    {0xE0000000, 3},  /* multicast, reserved and broadcast */
};

static address_class classify_ipv4(const void *bytes) {
  uint32_t address;
  memcpy(&address, bytes, sizeof address);
  address = ntohl(address);
  if (address >> 24 == 127) return ADDRESS_LOOPBACK;
  for (size_t i = 0; i < sizeof private_ranges / sizeof *private_ranges; i++)
    if ((address ^ private_ranges[i].network) >> (32 - private_ranges[i].bits) == 0)
      return ADDRESS_PRIVATE;
  return ADDRESS_PUBLIC;
}

address_class address_classify(const struct sockaddr *address) {
  static const uint8_t nat64[12] = {0, 0x64, 0xFF, 0x9B}, six_to_four[2] = {0x20, 0x02};
  if (address->sa_family == AF_INET)
    return classify_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
  const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
  const uint8_t *bytes = ipv6->s6_addr;
  if (IN6_IS_ADDR_LOOPBACK(ipv6)) return ADDRESS_LOOPBACK;
  /* These three forms carry an IPv4 address, and lead where it does. */
  if (IN6_IS_ADDR_V4MAPPED(ipv6) || memcmp(bytes, nat64, sizeof nat64) == 0)
    return classify_ipv4(bytes + 12);
  if (memcmp(bytes, six_to_four, sizeof six_to_four) == 0) return classify_ipv4(bytes + 2);
  return bytes[0] >> 5 == 1 ? ADDRESS_PUBLIC : ADDRESS_PRIVATE; /* 2000::/3 */
}
