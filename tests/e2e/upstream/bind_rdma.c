// Binds an RDMA connection ID to a local IPv4 address, as a server such as rping does first.
// It talks to the kernel directly, so the guest needs no library for the device.
// Exits 1 if the bind fails, and 125 if it could not be tried.
#include <arpa/inet.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int request(int manager, uint32_t command, const void* body, uint16_t in, uint16_t out) {
  const struct rdma_ucm_cmd_hdr header = {.cmd = command, .in = in, .out = out};
  char message[sizeof header + in];
  memcpy(message, &header, sizeof header);
  memcpy(message + sizeof header, body, in);
  return write(manager, message, sizeof message) < 0 ? -1 : 0;
}

int main(int argc, char** argv) {
  struct sockaddr_in address = {.sin_family = AF_INET};
  if (argc != 2 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1) {
    fputs("usage: bind-rdma ADDRESS\n", stderr);
    return 125;
  }

  const int manager = open("/dev/infiniband/rdma_cm", O_RDWR);
  struct rdma_ucm_create_id_resp created = {0};
  const struct rdma_ucm_create_id create = {.response = (uintptr_t)&created, .ps = RDMA_PS_TCP};
  if (manager < 0 ||
      request(manager, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof create, sizeof created) != 0) {
    perror("rdma_create_id");
    return 125;
  }

  struct rdma_ucm_bind_ip binding = {.id = created.id};
  memcpy(&binding.addr, &address, sizeof address);
  if (request(manager, RDMA_USER_CM_CMD_BIND_IP, &binding, sizeof binding, 0) == 0) return 0;
  perror("rdma_bind_addr");
  return 1;
}
